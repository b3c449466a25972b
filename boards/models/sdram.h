// Single data rate SDRAM at its pins. It throws at the first rule that the controller breaks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

struct SdramChip {
    unsigned banks, rows, columns, data_bits;
    double t_rp, t_rcd, t_wr, t_rfc, t_ras, t_rrd, t_refi;
};

// The levels on the pins, so cs, ras, cas and we are active low.
struct SdramPins {
    bool clk_en, cs, ras, cas, we;
    unsigned bank, address, mask;
    uint32_t data;
};

class Sdram {
public:
    Sdram(const SdramChip& chip, double period)
        : chip(chip), period(period), lanes(chip.data_bits / 8), banks(chip.banks),
          cells(size_t(chip.banks) * chip.rows * chip.columns * lanes, 0xA5) {}

    // What it puts on the data pins from the coming edge to the one after.
    bool driving() const { return slots[edge % SLOTS].kind == Slot::READ; }

    uint32_t data() const {
        uint32_t word = 0;
        for (unsigned lane = 0; driving() && lane < lanes; lane++)
            if (!(masks[edge % 2] >> lane & 1))
                word |= uint32_t(cells[slots[edge % SLOTS].cell + lane]) << 8 * lane;
        return word;
    }

    void rising_edge(const SdramPins& pins) {
        if (pins.clk_en && !pins.cs) command(pins);
        Slot& slot = slots[edge % SLOTS];
        for (unsigned lane = 0; slot.kind == Slot::WRITE && lane < lanes; lane++)
            if (!(pins.mask >> lane & 1)) cells[slot.cell + lane] = pins.data >> 8 * lane;
        slot.kind = Slot::IDLE;
        // A mask acts on read data two edges later.
        masks[edge % 2] = pins.mask;
        if (burst && now() > refresh_deadline) fail("refreshes came too seldom for tREFI");
        edge++;
    }

private:
    enum Command { LOAD_MODE, REFRESH, PRECHARGE, ACTIVATE, WRITE, READ, TERMINATE, NOP };
    static constexpr unsigned SLOTS = 16, ALL_BANKS = 1 << 10, FIRST_REFRESHES = 8;
    static constexpr unsigned POSTPONED_REFRESHES = 8;
    static constexpr double POWER_UP = 200000, LONG_AGO = -1e9;

    struct Bank {
        bool open = true;  // until the first precharge
        unsigned row = 0;
        double activated = LONG_AGO, precharged = LONG_AGO, written = LONG_AGO, read_out = LONG_AGO;
    };
    struct Slot {
        enum { IDLE, READ, WRITE } kind = IDLE;
        size_t cell = 0;
    };

    const SdramChip chip;
    const double period;
    const unsigned lanes;
    std::vector<Bank> banks;
    std::vector<uint8_t> cells;
    Slot slots[SLOTS];
    unsigned masks[2] = {}, burst = 0, latency = 0, refreshes = 0;
    uint64_t edge = 0;
    double activated = LONG_AGO, refreshed = LONG_AGO, configured = LONG_AGO;
    double burst_end = LONG_AGO, bus_free = LONG_AGO, refresh_deadline = 0;

    double now() const { return edge * period; }

    [[noreturn]] void fail(const std::string& rule) const {
        throw std::runtime_error("SDRAM at cycle " + std::to_string(edge) + ": " + rule);
    }

    void wait(double since, double time, const char* rule) const {
        if (now() - since < time - 1e-3) fail(std::string("a command came too early for ") + rule);
    }

    void command(const SdramPins& pins) {
        const auto kind = Command(pins.ras << 2 | pins.cas << 1 | pins.we);
        if (kind == NOP) return;
        wait(0, POWER_UP, "power-up");
        wait(refreshed, chip.t_rfc, "tRFC");
        wait(configured, 2 * period, "tMRD");
        Bank& bank = banks[pins.bank];
        switch (kind) {
        case PRECHARGE:
            for (Bank& each : banks)
                if (&each == &bank || pins.address & ALL_BANKS) precharge(each);
            break;
        case REFRESH: return refresh();
        case LOAD_MODE: return load_mode(pins);
        case ACTIVATE: return activate(bank, pins.address);
        case TERMINATE: fail("bursts that are cut short are not modelled");
        default: access(pins, kind == WRITE);
        }
    }

    void require_idle(const Bank& bank) const {
        if (bank.open) fail("a bank was still open");
        wait(bank.precharged, chip.t_rp, "tRP");
    }

    void precharge(Bank& bank) {
        if (!bank.open) return;
        wait(bank.activated, chip.t_ras, "tRAS");
        wait(bank.written, chip.t_wr, "tWR");
        wait(bank.read_out, 0, "the end of a read burst");
        bank.open = false;
        bank.precharged = now();
    }

    void refresh() {
        for (const Bank& bank : banks) require_idle(bank);
        refreshes++;
        refreshed = now();
        const double furthest = now() + (POSTPONED_REFRESHES + 1) * chip.t_refi;
        refresh_deadline = burst ? std::min(refresh_deadline + chip.t_refi, furthest) : furthest;
    }

    void load_mode(const SdramPins& pins) {
        for (const Bank& bank : banks) require_idle(bank);
        if (refreshes < FIRST_REFRESHES) fail("the mode was set before the first refreshes");
        latency = pins.address >> 4 & 7;
        if (pins.bank || pins.address & ~0x73u || latency < 2 || latency > 3)
            fail("the mode is reserved or not modelled");
        burst = 1 << (pins.address & 3);
        configured = now();
    }

    void activate(Bank& bank, unsigned row) {
        if (!burst) fail("a row was opened before the mode was set");
        require_idle(bank);
        wait(activated, chip.t_rrd, "tRRD");
        bank.open = true;
        bank.row = row;
        bank.activated = activated = now();
    }

    void access(const SdramPins& pins, bool write) {
        Bank& bank = banks[pins.bank];
        if (!burst || !bank.open) fail("a closed bank was read or written");
        if (pins.address & ALL_BANKS) fail("automatic precharge is not modelled");
        wait(bank.activated, chip.t_rcd, "tRCD");
        wait(burst_end, 0, "the end of the last burst");
        burst_end = now() + burst * period;
        if (write) {
            wait(bus_free, 0, "the data bus to turn round");
            bank.written = burst_end - period;
        } else {
            bank.read_out = burst_end;
            bus_free = burst_end + (latency + 1) * period;
        }
        const size_t row = (size_t(pins.bank) * chip.rows + bank.row) * chip.columns;
        const unsigned first = pins.address % chip.columns;
        for (unsigned word = 0; word < burst; word++) {
            const unsigned column = (first & ~(burst - 1)) | ((first + word) & (burst - 1));
            Slot& slot = slots[(edge + word + (write ? 0 : latency)) % SLOTS];
            slot = {write ? Slot::WRITE : Slot::READ, (row + column) * lanes};
        }
    }
};
