// A USB serial adapter between a pseudo-terminal and the UART's pins, on a line that may be bad.
#pragma once

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <deque>
#include <random>
#include <vector>

class Adapter {
public:
    // A byte in either direction is dropped or damaged with the chance `errors`.
    Adapter(int terminal, double cycles_per_bit, double errors, uint64_t seed)
        : terminal(terminal), cycles_per_bit(cycles_per_bit), errors(errors),
          inward_noise(seed), outward_noise(~seed) {}

    bool busy() const { return !inward.empty() || sending || receiving; }

    // Moves bytes to and from the terminal, first waiting for some if `block`. False once the
    // host has closed it.
    bool exchange(bool block) {
        // What the host has no room for is lost, as it is without flow control.
        if (!outward.empty() && write(terminal, outward.data(), outward.size()) < 0
            && errno != EAGAIN)
            return false;
        outward.clear();
        pollfd waiting{terminal, POLLIN, 0};
        if (inward.size() > CAPACITY || poll(&waiting, 1, block ? -1 : 0) <= 0) return true;
        uint8_t bytes[CAPACITY];
        const ssize_t count = read(terminal, bytes, CAPACITY);
        for (ssize_t i = 0; i < count; i++) pass(bytes[i], inward, inward_noise);
        return count > 0 || (count < 0 && errno == EAGAIN);
    }

    // One cycle. Takes the level of the board's TX pin and gives that of its RX pin.
    bool step(bool tx) {
        listen(tx);
        if (sending && (sent += 1) >= 10 * cycles_per_bit) {
            sent -= 10 * cycles_per_bit;
            sending = 0;
        }
        if (!sending && !inward.empty()) {
            sending = 1 << 9 | inward.front() << 1;
            inward.pop_front();
        }
        return !sending || sending >> unsigned(sent / cycles_per_bit) & 1;
    }

private:
    static constexpr size_t CAPACITY = 4096;

    const int terminal;
    const double cycles_per_bit, errors;
    std::mt19937_64 inward_noise, outward_noise;
    std::deque<uint8_t> inward;
    std::vector<uint8_t> outward;
    unsigned sending = 0, received = 0, bits = 0;
    bool receiving = false, was_high = false;
    double sent = 0, until_sample = 0;

    template <class Bytes> void pass(uint8_t byte, Bytes& bytes, std::mt19937_64& noise) {
        const double chance = std::uniform_real_distribution<>()(noise);
        if (chance >= errors) bytes.push_back(byte);
        else if (chance >= errors / 2) bytes.push_back(byte ^ (1 + noise() % 255));
    }

    void listen(bool tx) {
        if (!receiving) {
            receiving = was_high && !tx;
            until_sample = 1.5 * cycles_per_bit - 0.5;
            received = bits = 0;
        } else if ((until_sample -= 1) < 0.5) {
            until_sample += cycles_per_bit;
            received |= tx << bits;
            if (++bits == 9) {
                receiving = false;
                if (tx) pass(received, outward, outward_noise);
            }
        }
        was_high = tx;
    }
};
