// Reads rows of operands, and writes the row of results that stands before each is taken.
// Between rows it stalls at random, with other values on the inputs.
#include <cstdio>
#include <random>

#include "Vbench.h"

double sc_time_stamp() { return 0; }

int main() {
    Vbench bench;
    std::minstd_rand random;
    auto *operands = reinterpret_cast<unsigned char *>(&bench.operands);
    auto invert = [&] {
        for (size_t i = 0; i < sizeof bench.operands; i++) operands[i] = ~operands[i];
    };
    auto settle = [&](bool enable) { bench.en = enable, bench.clk = 0, bench.eval(); };
    auto tick = [&] { bench.clk = 1, bench.eval(); };

    while (std::fread(operands, sizeof bench.operands, 1, stdin) == 1) {
        invert();
        while (random() % 8 == 0) settle(false), tick();
        invert();
        settle(true);
        std::fwrite(&bench.results, sizeof bench.results, 1, stdout);
        tick();
    }
}
