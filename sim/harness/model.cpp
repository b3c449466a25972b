// The only part of the harness that is compiled anew for each kernel.
#include "model.h"

#include <cstring>

#include "Vtop.h"
#include "Vtop__Syms.h"

namespace {

class VerilatedKernel final : public Model {
  public:
    explicit VerilatedKernel(const char* wave) : top_(single_threaded(context_), "") {
#if VM_TRACE
        context_.traceEverOn(true);
        top_.trace(&wave_, 99);
        wave_.open(wave);
#endif
    }

    void step(const Inputs& in, Outputs& out) override {
        top_.reset = in.reset;
        top_.control_address = in.control.address;
        top_.control_wdata = in.control.wdata;
        top_.control_awvalid = in.control.awvalid;
        top_.control_wvalid = in.control.wvalid;
        top_.control_arvalid = in.control.arvalid;
        top_.arready = in.arready;
        top_.awready = in.awready;
        top_.wready = in.wready;
        top_.rvalid = in.rvalid;
        top_.rid = in.r.id;
        top_.rlast = in.r.last;
        std::memcpy(top_.rdata.data(), &in.r.data, sizeof(Data));
        top_.bvalid = in.bvalid;
        top_.bid = in.bid;
        top_.read_refused = in.r.refused;
        top_.write_refused = in.write_refused;

        clock(0);
        clock(1);

        out.interrupt = top_.irq;
        out.control.awready = top_.control_awready;
        out.control.wready = top_.control_wready;
        out.control.bvalid = top_.control_bvalid;
        out.control.bresp = top_.control_bresp;
        out.control.arready = top_.control_arready;
        out.control.rvalid = top_.control_rvalid;
        out.control.rdata = top_.control_rdata;
        out.rready = top_.rready;
        out.bready = top_.bready;
        if ((out.arvalid = top_.arvalid))
            out.ar = {top_.araddr, top_.arid, top_.arlen, top_.arsize, top_.arburst};
        if ((out.awvalid = top_.awvalid))
            out.aw = {top_.awaddr, top_.awid, top_.awlen, top_.awsize, top_.awburst};
        if ((out.wvalid = top_.wvalid)) {
            std::memcpy(&out.w.data, top_.wdata.data(), sizeof(Data));
            out.w.strobes = top_.wstrb;
            out.w.last = top_.wlast;
        }
    }

    void adjust_cycle_counter(int64_t by) override {
        top_.adjustment = by;
        for (int level : {1, 0}) {
            top_.adjust = level;
            top_.eval();
        }
    }

    std::string_view state() const override {
        return {reinterpret_cast<const char*>(top_.rootp->vlSymsp), sizeof(Vtop__Syms)};
    }

  private:
    static VerilatedContext* single_threaded(VerilatedContext& context) {
        context.threads(1);
        return &context;
    }

    void clock(int level) {
        top_.clk = level;
        top_.eval();
#if VM_TRACE
        wave_.dump(time_);
        time_ += 5;
#endif
    }

    VerilatedContext context_;
    Vtop top_;
#if VM_TRACE
    VerilatedVcdC wave_;
    uint64_t time_ = 0;
#endif
};

}  // namespace

std::unique_ptr<Model> create_model(const char* wave) {
    return std::make_unique<VerilatedKernel>(wave);
}
