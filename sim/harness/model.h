// What the harness, which is compiled once, knows about a Verilated kernel.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

// A beat of the widest bus. Verilator's words are laid over it, so the host is little-endian.
using Data = std::array<uint8_t, 64>;

struct Burst {
    uint32_t address;
    uint8_t id, len, size, type;

    bool operator==(const Burst& other) const {
        return address == other.address && id == other.id && len == other.len &&
               size == other.size && type == other.type;
    }
};

struct WriteBeat {
    Data data;
    uint64_t strobes;
    bool last;

    bool operator==(const WriteBeat& other) const {
        return data == other.data && strobes == other.strobes && last == other.last;
    }
};

struct ReadBeat {
    Data data;
    uint8_t id;
    bool last, refused;
};

struct Inputs {
    bool reset;
    struct {
        uint32_t address, wdata;
        bool awvalid, wvalid, arvalid;
    } control;
    bool arready, awready, wready, rvalid, bvalid;
    ReadBeat r;
    uint8_t bid;
    bool write_refused;
};

struct Outputs {
    bool interrupt;
    struct {
        bool awready, wready, bvalid, arready, rvalid;
        uint8_t bresp;
        uint32_t rdata;
    } control;
    bool arvalid, awvalid, wvalid, rready, bready;
    Burst ar, aw;
    WriteBeat w;
};

class Model {
  public:
    virtual ~Model() = default;
    // Begin a new clock cycle with these inputs, and give the outputs during it.
    virtual void step(const Inputs& in, Outputs& out) = 0;
    virtual void adjust_cycle_counter(int64_t by) = 0;
    // The bytes of every register, memory and wire.
    virtual std::string_view state() const = 0;
};

// `wave` names a VCD file, or is null.
std::unique_ptr<Model> create_model(const char* wave);
