// Gives every kernel the same ports, and registers its inputs. With no logic fed straight from a
// top-level input, Verilator evaluates the design once a cycle and generates half the code.
module ${bench} (
    input clk,
    input reset,
    output irq,

    input [31:0] control_address,
    input [31:0] control_wdata,
    input control_awvalid, control_wvalid, control_arvalid,
    output control_awready, control_wready, control_bvalid, control_arready, control_rvalid,
    output [1:0] control_bresp,
    output [31:0] control_rdata,

    input arready, awready, wready,
    output arvalid, arid, awvalid, awid, wvalid, wlast, rready, bready,
    output [31:0] araddr, awaddr,
    output [7:0] arlen, awlen,
    output [2:0] arsize, awsize,
    output [1:0] arburst, awburst,
    output [511:0] wdata,
    output [63:0] wstrb,
    input rvalid, rid, rlast, bvalid, bid, read_refused, write_refused,
    input [511:0] rdata,

    // The cycle counter is the one register that moves in a deadlock. These take it out of play.
    input adjust,
    input [63:0] adjustment
);
  localparam WIDTH = ${width};

  reg reset_q = 1, control_awvalid_q, control_wvalid_q, control_arvalid_q;
  reg [31:0] control_address_q, control_wdata_q;
  reg arready_q, awready_q, wready_q, rvalid_q, rid_q, rlast_q, bvalid_q, bid_q;
  reg [1:0] rresp_q, bresp_q;
  reg [WIDTH-1:0] rdata_q;

  always @(posedge clk) begin
    reset_q <= reset;
    control_address_q <= control_address;
    control_wdata_q <= control_wdata;
    control_awvalid_q <= control_awvalid;
    control_wvalid_q <= control_wvalid;
    control_arvalid_q <= control_arvalid;
    arready_q <= arready;
    awready_q <= awready;
    wready_q <= wready;
    rvalid_q <= rvalid;
    rid_q <= rid;
    rlast_q <= rlast;
    rdata_q <= rdata[WIDTH-1:0];
    bvalid_q <= bvalid;
    bid_q <= bid;
    rresp_q <= {2{read_refused}};
    bresp_q <= {2{write_refused}};
  end

`ifndef SEVERAL_KERNELS
  always @(posedge adjust) dut.control.cycles <= dut.control.cycles + adjustment;
`endif

  ${kernel} dut (
      .ap_clk(clk), .ap_rst_n(!reset_q), .interrupt(irq),

      .s_axi_control_awaddr(control_address_q), .s_axi_control_awvalid(control_awvalid_q),
      .s_axi_control_awready(control_awready),
      .s_axi_control_wdata(control_wdata_q), .s_axi_control_wstrb(4'hf),
      .s_axi_control_wvalid(control_wvalid_q), .s_axi_control_wready(control_wready),
      .s_axi_control_bresp(control_bresp), .s_axi_control_bvalid(control_bvalid),
      .s_axi_control_bready(1'b1),
      .s_axi_control_araddr(control_address_q), .s_axi_control_arvalid(control_arvalid_q),
      .s_axi_control_arready(control_arready),
      .s_axi_control_rdata(control_rdata), .s_axi_control_rvalid(control_rvalid),
      .s_axi_control_rready(1'b1),

      .m_axi_gmem_arid(arid), .m_axi_gmem_araddr(araddr), .m_axi_gmem_arlen(arlen),
      .m_axi_gmem_arsize(arsize), .m_axi_gmem_arburst(arburst),
      .m_axi_gmem_arvalid(arvalid), .m_axi_gmem_arready(arready_q),
      .m_axi_gmem_rid(rid_q), .m_axi_gmem_rdata(rdata_q), .m_axi_gmem_rresp(rresp_q),
      .m_axi_gmem_rlast(rlast_q), .m_axi_gmem_rvalid(rvalid_q), .m_axi_gmem_rready(rready),
      .m_axi_gmem_awid(awid), .m_axi_gmem_awaddr(awaddr), .m_axi_gmem_awlen(awlen),
      .m_axi_gmem_awsize(awsize), .m_axi_gmem_awburst(awburst),
      .m_axi_gmem_awvalid(awvalid), .m_axi_gmem_awready(awready_q),
      .m_axi_gmem_wdata(wdata[WIDTH-1:0]), .m_axi_gmem_wstrb(wstrb[WIDTH/8-1:0]),
      .m_axi_gmem_wlast(wlast), .m_axi_gmem_wvalid(wvalid), .m_axi_gmem_wready(wready_q),
      .m_axi_gmem_bid(bid_q), .m_axi_gmem_bresp(bresp_q),
      .m_axi_gmem_bvalid(bvalid_q), .m_axi_gmem_bready(bready)
  );
endmodule
