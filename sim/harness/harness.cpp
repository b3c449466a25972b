// Clocks a Verilated kernel against the reference memory. sim/verilator.py calls the functions at
// the end; each returns within moments, so that Python sees signals and deadlines.
#include <chrono>

#include "memory.h"
#include "model.h"

// Verilator's runtime refers to this. Waveforms get their time from model.cpp.
double sc_time_stamp() { return 0; }

namespace {

// Mirrored in sim/verilator.py.
enum Outcome { DONE, RUNNING, STUCK, PROTOCOL_ERROR, FAILED };

class Harness {
  public:
    void open(const char* wave) {
        model_ = create_model(wave);
        in_.reset = true;
        for (int i = 0; i < RESET_CYCLES; i++) step();
        in_.reset = false;
    }

    void attach(AddressSpace space, Timing timing) {
        // Another kernel of the design may be using the bus.
        if (memory_.drained() && !out_.arvalid && !out_.awvalid && !out_.wvalid)
            memory_ = ReferenceMemory(std::move(space), timing);
        else
            memory_.move_to(std::move(space));
        quiet_ = 0;
    }

    void write_register(uint32_t offset, uint32_t value) {
        in_.control = {offset, value, true, true, false};
        await_control([&] { return out_.control.bvalid; });
        if (out_.control.bresp) throw ProtocolError("a register refused a write");
    }

    uint32_t read_register(uint32_t offset) {
        in_.control = {offset, 0, false, false, true};
        await_control([&] { return out_.control.rvalid; });
        return out_.control.rdata;
    }

    Outcome wait(double seconds) {
        using Clock = std::chrono::steady_clock;
        const auto end = Clock::now() + std::chrono::duration<double>(seconds);
        do {
            for (int i = 0; i < 256 && !out_.interrupt; i++) step();
            if (out_.interrupt) {
                if (!memory_.drained()) throw ProtocolError("done was raised with bursts open");
                return DONE;
            }
            if (quiet_ >= QUIET_CYCLES && repeats_itself()) return STUCK;
        } while (Clock::now() < end);
        return RUNNING;
    }

    const std::optional<StrayAccess>& stray() const { return memory_.stray(); }

    std::string message;

  private:
    static constexpr int RESET_CYCLES = 4, CONTROL_CYCLES = 100;
    static constexpr int QUIET_CYCLES = 1 << 14, LONGEST_PERIOD = 256;

    void step() {
        memory_.drive(in_);
        model_->step(in_, out_);
        memory_.observe(in_, out_);
        const bool answered = (in_.rvalid && out_.rready) || (in_.bvalid && out_.bready);
        quiet_ = !answered && memory_.waits_for_master(out_) ? quiet_ + 1 : 0;
    }

    template <typename Condition>
    void await_control(Condition answered) {
        for (int i = 0; i < CONTROL_CYCLES; i++) {
            step();
            in_.control.awvalid &= !out_.control.awready;
            in_.control.wvalid &= !out_.control.wready;
            in_.control.arvalid &= !out_.control.arready;
            if (answered()) return;
        }
        throw ProtocolError("the control port did not answer");
    }

    // A design that returns to an earlier state without using the bus will do so for ever.
    bool repeats_itself() {
        std::string first;
        bool repeated = false;
        int steps = 0;
        while (steps <= LONGEST_PERIOD && quiet_ && !repeated && !out_.interrupt) {
            step();
            model_->adjust_cycle_counter(-1);
            if (steps++ == 0)
                first = model_->state();
            else
                repeated = quiet_ && model_->state() == first;
        }
        model_->adjust_cycle_counter(steps);
        quiet_ = 0;
        return repeated && !out_.interrupt;
    }

    std::unique_ptr<Model> model_;
    ReferenceMemory memory_{AddressSpace({}), Timing{}};
    Inputs in_{};
    Outputs out_{};
    int64_t quiet_ = 0;
};

template <typename Action>
Outcome guarded(Harness* harness, Action action) {
    try {
        return action();
    } catch (const ProtocolError& error) {
        harness->message = error.what();
        return PROTOCOL_ERROR;
    } catch (const std::exception& error) {
        harness->message = error.what();
        return FAILED;
    }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* harness_create() { return new Harness; }

void harness_destroy(void* handle) { delete static_cast<Harness*>(handle); }

int harness_open(void* handle, const char* wave) {
    auto* harness = static_cast<Harness*>(handle);
    return guarded(harness, [&] { return harness->open(wave), DONE; });
}

void harness_attach(void* handle, const Region* regions, size_t count, const Timing* timing) {
    static_cast<Harness*>(handle)->attach(AddressSpace({regions, regions + count}), *timing);
}

int harness_write_register(void* handle, uint32_t offset, uint32_t value) {
    auto* harness = static_cast<Harness*>(handle);
    return guarded(harness, [&] { return harness->write_register(offset, value), DONE; });
}

int harness_read_register(void* handle, uint32_t offset, uint32_t* value) {
    auto* harness = static_cast<Harness*>(handle);
    return guarded(harness, [&] { return *value = harness->read_register(offset), DONE; });
}

int harness_wait(void* handle, double seconds) {
    auto* harness = static_cast<Harness*>(handle);
    return guarded(harness, [&] { return harness->wait(seconds); });
}

bool harness_stray(void* handle, uint64_t* address, bool* write) {
    const auto& stray = static_cast<Harness*>(handle)->stray();
    if (stray) *address = stray->address, *write = stray->write;
    return stray.has_value();
}

const char* harness_message(void* handle) { return static_cast<Harness*>(handle)->message.c_str(); }
}
#pragma GCC visibility pop
