// Written by scripts/derive_math.py. Do not edit.

__number __pi(int w) { return __round_constant(0xc90fdaa22168c235UL, 2, w); }

__number __inverse_pi(int w) { return __round_constant(0xa2f9836e4e44152aUL, -1, w); }

__number __ln_2(int w) { return __round_constant(0xb17217f7d1cf79acUL, 0, w); }

__number __log10_2(int w) { return __round_constant(0x9a209a84fbcff799UL, -1, w); }

__number __log2_e(int w) { return __round_constant(0xb8aa3b295c17f0bcUL, 1, w); }

__number __log2_10(int w) { return __round_constant(0xd49a784bcd1b8afeUL, 2, w); }
