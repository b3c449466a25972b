// The vendors' primitives, as far as a board's shell uses them.

// ECP5

module IB(input wire I, output wire O);
  assign O = I;
endmodule

module OBZ(input wire I, T, output wire O);
  assign O = T ? 1'bz : I;
endmodule

module BB(input wire I, T, output wire O, inout wire B);
  assign B = T ? 1'bz : I, O = B;
endmodule

module FD1S3AX(input wire CK, D, output reg Q = 0);
  always @(posedge CK) Q <= D;
endmodule

module IFS1P3DX(input wire SCLK, SP, CD, D, output reg Q = 0);
  always @(posedge SCLK) Q <= D;
endmodule

module OFS1P3DX(input wire SCLK, SP, CD, D, output reg Q = 0);
  always @(posedge SCLK) Q <= D;
endmodule

// Its inputs are constants, so its registers need no model.
module ODDRX1F(input wire SCLK, RST, D0, D1, output wire Q);
  assign Q = SCLK ? D0 : D1;
endmodule

// iCE40

module SB_IO #(parameter PIN_TYPE = 0, IO_STANDARD = "", PULLUP = 0) (
  inout wire PACKAGE_PIN, input wire D_OUT_0, OUTPUT_ENABLE, output wire D_IN_0
);
  assign PACKAGE_PIN = PIN_TYPE[5] && OUTPUT_ENABLE ? D_OUT_0 : 1'bz, D_IN_0 = PACKAGE_PIN;
endmodule

module SB_GB_IO #(parameter PIN_TYPE = 0, IO_STANDARD = "", PULLUP = 0) (
  inout wire PACKAGE_PIN, output wire GLOBAL_BUFFER_OUTPUT
);
  assign GLOBAL_BUFFER_OUTPUT = PACKAGE_PIN;
endmodule

module SB_SPRAM256KA(
  input wire CLOCK, CHIPSELECT, WREN, STANDBY, SLEEP, POWEROFF,
  input wire [13:0] ADDRESS,
  input wire [3:0] MASKWREN,
  input wire [15:0] DATAIN,
  output reg [15:0] DATAOUT
);
  reg [15:0] words[0:16383];
  integer nibble;
  always @(posedge CLOCK)
    if (CHIPSELECT && POWEROFF && !SLEEP && !STANDBY) begin
      // After a write the output is undefined.
      DATAOUT <= WREN ? ~DATAIN : words[ADDRESS];
      for (nibble = 0; nibble < 4; nibble = nibble + 1)
        if (WREN && MASKWREN[nibble]) words[ADDRESS][4 * nibble +: 4] <= DATAIN[4 * nibble +: 4];
    end
endmodule

// Xilinx 7 series

module IBUF(input wire I, output wire O);
  assign O = I;
endmodule

module IBUFDS(input wire I, IB, output wire O);
  assign O = I;
endmodule

module OBUFT(input wire I, T, output wire O);
  assign O = T ? 1'bz : I;
endmodule

module BUFG(input wire I, output wire O);
  assign O = I;
endmodule
