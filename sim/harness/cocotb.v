// A top level whose name is neither a keyword nor a port's, whatever the kernel is called.
module ${bench} (
    input ap_clk, ap_rst_n,
    output interrupt,

    input [${control_address}-1:0] s_axi_control_awaddr, s_axi_control_araddr,
    input [31:0] s_axi_control_wdata,
    input [3:0] s_axi_control_wstrb,
    input s_axi_control_awvalid, s_axi_control_wvalid, s_axi_control_bready,
    input s_axi_control_arvalid, s_axi_control_rready,
    output s_axi_control_awready, s_axi_control_wready, s_axi_control_bvalid,
    output s_axi_control_arready, s_axi_control_rvalid,
    output [1:0] s_axi_control_bresp, s_axi_control_rresp,
    output [31:0] s_axi_control_rdata,

    output [31:0] m_axi_gmem_awaddr, m_axi_gmem_araddr,
    output [7:0] m_axi_gmem_awlen, m_axi_gmem_arlen,
    output [3:0] m_axi_gmem_awcache, m_axi_gmem_arcache,
    output [2:0] m_axi_gmem_awsize, m_axi_gmem_arsize, m_axi_gmem_awprot, m_axi_gmem_arprot,
    output [1:0] m_axi_gmem_awburst, m_axi_gmem_arburst,
    output m_axi_gmem_awid, m_axi_gmem_arid, m_axi_gmem_awlock, m_axi_gmem_arlock,
    output m_axi_gmem_awvalid, m_axi_gmem_wvalid, m_axi_gmem_wlast, m_axi_gmem_bready,
    output m_axi_gmem_arvalid, m_axi_gmem_rready,
    output [${memory_data}-1:0] m_axi_gmem_wdata,
    output [${memory_data}/8-1:0] m_axi_gmem_wstrb,
    input m_axi_gmem_awready, m_axi_gmem_wready, m_axi_gmem_bvalid, m_axi_gmem_bid,
    input m_axi_gmem_arready, m_axi_gmem_rvalid, m_axi_gmem_rid, m_axi_gmem_rlast,
    input [1:0] m_axi_gmem_bresp, m_axi_gmem_rresp,
    input [${memory_data}-1:0] m_axi_gmem_rdata
);
  ${kernel} dut (.*);

`ifdef __ICARUS__
  initial
    if ($$test$$plusargs("trace")) begin
      $$dumpfile("dump.vcd");
      $$dumpvars;
    end
`endif
endmodule
