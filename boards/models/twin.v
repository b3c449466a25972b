// The board round the FPGA, as twin.cpp sees it. `clweave.boards.twin` defines the macros.
module twin(
  input wire clock,
  input wire rx,
  output wire tx,
  output wire sdram_clk,
  output wire sdram_clk_en,
  output wire sdram_cs,
  output wire sdram_ras,
  output wire sdram_cas,
  output wire sdram_we,
  output wire [`BANK_BITS - 1:0] sdram_ba,
  output wire [`ROW_BITS - 1:0] sdram_a,
  output wire [`DATA_BITS / 8 - 1:0] sdram_dqm,
  output wire [`DATA_BITS - 1:0] sdram_written,
  input wire sdram_driving,
  input wire [`DATA_BITS - 1:0] sdram_read
);
  wire oscillator = clock;
  wire rx_pin = rx;
  wire [`DATA_BITS - 1:0] sdram_dq = sdram_driving ? sdram_read : 'bz;
  assign sdram_written = sdram_dq;
  `FPGA
endmodule
