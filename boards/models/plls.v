// Stand-ins for the PLLs. A twin's oscillator already runs at the frequency of their outputs.

module locking(input wire clock, output wire locked);
  reg [4:0] age = 0;
  always @(posedge clock) age <= age + !locked;
  assign locked = age[4];
endmodule

module EHXPLLL #(
  parameter CLKI_DIV = 1, CLKFB_DIV = 1, FEEDBK_PATH = "",
  parameter CLKOP_ENABLE = "", CLKOP_DIV = 1, CLKOP_CPHASE = 0, CLKOP_FPHASE = 0,
  parameter CLKOS_ENABLE = "", CLKOS_DIV = 1, CLKOS_CPHASE = 0, CLKOS_FPHASE = 0,
  parameter CLKOS2_ENABLE = "", CLKOS2_DIV = 1, CLKOS2_CPHASE = 0, CLKOS2_FPHASE = 0
) (input wire CLKI, CLKFB, RST, STDBY, output wire CLKOP, CLKOS, CLKOS2, LOCK);
  // A simulation without delays knows only one way to be early.
  assign CLKOP = 0, CLKOS = CLKI, CLKOS2 = !CLKI;
  locking lock(CLKI, LOCK);
endmodule

module SB_PLL40_PAD #(
  parameter FEEDBACK_PATH = "", DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0
) (input wire PACKAGEPIN, RESETB, BYPASS, output wire PLLOUTGLOBAL, LOCK);
  assign PLLOUTGLOBAL = PACKAGEPIN;
  locking lock(PACKAGEPIN, LOCK);
endmodule

module SB_PLL40_CORE #(
  parameter FEEDBACK_PATH = "", DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0
) (input wire REFERENCECLK, RESETB, BYPASS, output wire PLLOUTGLOBAL, LOCK);
  assign PLLOUTGLOBAL = REFERENCECLK;
  locking lock(REFERENCECLK, LOCK);
endmodule

module MMCME2_BASE #(
  parameter CLKIN1_PERIOD = 0.0, DIVCLK_DIVIDE = 1, CLKFBOUT_MULT_F = 0.0, CLKOUT0_DIVIDE_F = 0.0
) (input wire CLKIN1, CLKFBIN, RST, PWRDWN, output wire CLKFBOUT, CLKOUT0, LOCKED);
  assign CLKFBOUT = 0, CLKOUT0 = CLKIN1;
  locking lock(CLKIN1, LOCKED);
endmodule
