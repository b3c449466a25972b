// The reference memory. sim/reference_memory.py is the same model, cycle for cycle.
#pragma once

#include <algorithm>
#include <cstring>
#include <deque>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "model.h"

// These two are mirrored with ctypes.
struct Region {
    uint64_t base, size;
    uint8_t* bytes;
    bool writable;
};

struct Timing {
    uint64_t beat_bytes, beat_cycles, latency, outstanding, stall_threshold, seed;
};

struct StrayAccess {
    uint64_t address;
    bool write;
};

struct ProtocolError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// The host's buffers. Nothing outside them is ever touched: such an access is refused, and the
// first is kept in `stray`.
class AddressSpace {
  public:
    explicit AddressSpace(std::vector<Region> regions) : regions_(std::move(regions)) {}

    // Bytes outside every buffer read as zero, if a buffer has a part of their line.
    bool read(uint64_t address, uint64_t size, Data& data) {
        const uint64_t line = address - address % LINE_BYTES;
        bool near = false;
        for (const Region& region : regions_) {
            const uint64_t end = region.base + region.size;
            near |= region.base < line + LINE_BYTES && line < end;
            const uint64_t low = std::max(address, region.base);
            const uint64_t high = std::min(address + size, end);
            if (low < high)
                std::memcpy(&data[low - address], region.bytes + (low - region.base), high - low);
        }
        return near || refuse({address, false});
    }

    bool write(uint64_t address, const WriteBeat& beat) {
        const Region* region = nullptr;
        for (uint64_t rest = beat.strobes; rest; rest &= rest - 1) {
            const int lane = __builtin_ctzll(rest);
            const uint64_t byte = address + lane;
            if (!region || byte - region->base >= region->size) region = writable_at(byte);
            if (!region) return refuse({byte, true});
            region->bytes[byte - region->base] = beat.data[lane];
        }
        return true;
    }

    std::optional<StrayAccess> stray;

  private:
    static constexpr uint64_t LINE_BYTES = 128;

    const Region* writable_at(uint64_t address) const {
        for (const Region& region : regions_)
            if (region.writable && address - region.base < region.size) return &region;
        return nullptr;
    }

    bool refuse(StrayAccess access) {
        stray = stray.value_or(access);
        return false;
    }

    std::vector<Region> regions_;
};

// One of the master's channels: what it offers must stay until it is taken.
template <typename Payload>
class Channel {
  public:
    explicit Channel(const char* name) : name_(name) {}

    bool transfers(bool valid, bool ready, const Payload& payload) {
        if (waiting_ && !(valid && payload == *waiting_))
            throw ProtocolError(std::string(name_) + " changed before it was accepted");
        if (valid && !ready)
            waiting_ = payload;
        else
            waiting_.reset();
        return valid && ready;
    }

  private:
    const char* name_;
    std::optional<Payload> waiting_;
};

// A read sees memory as it is when its address is accepted, and a write takes effect only with
// its response, so hardware that reads its own writes too early gets old data.
class ReferenceMemory {
  public:
    ReferenceMemory(AddressSpace space, Timing timing) : space_(std::move(space)), timing_(timing) {}

    void move_to(AddressSpace space) { space_ = std::move(space); }

    void drive(Inputs& in) {
        in.arready = reads_ < timing_.outstanding && !stalls(AR);
        in.awready = writes_.size() < timing_.outstanding && !stalls(AW);
        if (!rvalid_ && !answers_.empty() && answers_.front().due <= now_ && carries(R)) {
            rvalid_ = true;
            in.r = answers_.front().beat;
            path_free_ = now_ + timing_.beat_cycles;
        }
        in.wready = early_beats_.size() < MAX_BEATS && carries(W);
        if (!bvalid_ && filled_ && writes_.front().due <= now_ && !stalls(B)) {
            bvalid_ = true;
            in.bid = writes_.front().burst.id;
            in.write_refused = !commit(writes_.front());
        }
        in.rvalid = rvalid_;
        in.bvalid = bvalid_;
    }

    void observe(const Inputs& in, const Outputs& out) {
        if (ar_.transfers(out.arvalid, in.arready, out.ar)) accept_read(out.ar);
        if (aw_.transfers(out.awvalid, in.awready, out.aw)) {
            check(out.aw);
            writes_.push_back({out.aw, {}, 0});
        }
        if (w_.transfers(out.wvalid, in.wready, out.w)) {
            early_beats_.push_back(out.w);
            path_free_ = now_ + timing_.beat_cycles;
        }
        while (!early_beats_.empty() && filled_ < writes_.size()) assign_beat();
        if (rvalid_ && out.rready) {
            reads_ -= answers_.front().beat.last;
            answers_.pop_front();
            rvalid_ = false;
        }
        if (bvalid_ && out.bready) {
            writes_.pop_front();
            filled_--;
            bvalid_ = false;
        }
        // Time starts with the first request, so the stalls do not depend on the driver's pace.
        if (now_ || out.arvalid || out.awvalid || out.wvalid) now_++;
    }

    const std::optional<StrayAccess>& stray() const { return space_.stray; }

    bool drained() const { return answers_.empty() && writes_.empty() && early_beats_.empty(); }

    // Whether nothing will happen here unless the master acts.
    bool waits_for_master(const Outputs& out) const {
        const bool offered = (out.arvalid && reads_ < timing_.outstanding) ||
                             (out.awvalid && writes_.size() < timing_.outstanding) ||
                             (out.wvalid && early_beats_.size() < MAX_BEATS);
        return !offered && (answers_.empty() || rvalid_) && (!filled_ || bvalid_);
    }

  private:
    enum Name { AR, R, AW, W, B, CHANNELS };
    static constexpr size_t MAX_BEATS = 256;

    struct Answer {
        ReadBeat beat;
        uint64_t due;
    };

    struct Write {
        Burst burst;
        std::vector<WriteBeat> beats;
        uint64_t due;
    };

    // SplitMix64, indexed by cycle and channel.
    bool stalls(Name channel) const {
        if (!timing_.stall_threshold) return false;
        uint64_t x = timing_.seed + (now_ * CHANNELS + channel + 1) * 0x9E3779B97F4A7C15;
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
        x = (x ^ x >> 27) * 0x94D049BB133111EB;
        return x >> 32 < timing_.stall_threshold;
    }

    bool carries(Name channel) const { return path_free_ <= now_ && !stalls(channel); }

    void check(const Burst& burst) const {
        const uint64_t step = 1u << burst.size;
        if (burst.type != 1) throw ProtocolError("a burst is not of type INCR");
        if (step > timing_.beat_bytes) throw ProtocolError("a burst is wider than the bus");
        if ((burst.address & -step) % 4096 + step * (burst.len + 1) > 4096)
            throw ProtocolError("a burst crosses a 4 KiB boundary");
    }

    uint64_t beat_address(const Burst& burst, uint64_t index) const {
        return (burst.address + (index << burst.size)) & -timing_.beat_bytes;
    }

    void accept_read(const Burst& burst) {
        check(burst);
        for (unsigned index = 0; index <= burst.len; index++) {
            answers_.push_back({{{}, burst.id, index == burst.len, false}, now_ + timing_.latency});
            ReadBeat& beat = answers_.back().beat;
            beat.refused = !space_.read(beat_address(burst, index), timing_.beat_bytes, beat.data);
        }
        reads_++;
    }

    void assign_beat() {
        Write& write = writes_[filled_];
        write.beats.push_back(early_beats_.front());
        early_beats_.pop_front();
        const bool last = write.beats.size() > write.burst.len;
        if (write.beats.back().last != last)
            throw ProtocolError("WLAST does not match the burst's length");
        if (last) {
            write.due = now_ + timing_.latency;
            filled_++;
        }
    }

    bool commit(const Write& write) {
        bool whole = true;
        for (size_t index = 0; index < write.beats.size(); index++)
            whole &= space_.write(beat_address(write.burst, index), write.beats[index]);
        return whole;
    }

    AddressSpace space_;
    Timing timing_;
    uint64_t now_ = 0, path_free_ = 0;
    Channel<Burst> ar_{"a read address"}, aw_{"a write address"};
    Channel<WriteBeat> w_{"a write beat"};
    std::deque<Answer> answers_;
    size_t reads_ = 0;
    std::deque<Write> writes_;  // The first `filled_` have all their beats.
    size_t filled_ = 0;
    std::deque<WriteBeat> early_beats_;  // Those whose address has not come yet.
    bool rvalid_ = false, bvalid_ = false;
};
