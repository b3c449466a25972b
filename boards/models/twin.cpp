// Runs a board's design with its UART on standard input, which is a pseudo-terminal.
//
// The arguments are the clock in MHz, the cycles to a bit, the chance of an error in a byte, a
// seed, and if the board has SDRAM the fields of `SdramChip`.

#include <fcntl.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>

#include "Vtop.h"
#include "adapter.h"
#include "sdram.h"

namespace {

using Clock = std::chrono::steady_clock;

constexpr unsigned CYCLES_PER_EXCHANGE = 128, QUIET_EXCHANGES = 40;
// A host that waits for a kernel asks far more often, so after this long time may stand still.
constexpr auto QUIET_TIME = std::chrono::milliseconds(100);

void run(Vtop& board, Adapter& adapter, std::optional<Sdram>& sdram) {
    auto last_heard = Clock::now();
    unsigned quiet = 0;
    board.rx = 1;
    while (adapter.exchange(quiet > QUIET_EXCHANGES && Clock::now() - last_heard > QUIET_TIME)) {
        bool heard = false;
        for (unsigned cycle = 0; cycle < CYCLES_PER_EXCHANGE; cycle++) {
            board.clock = 1;
            board.eval();
            const bool sdram_was_low = !board.sdram_clk;
            board.clock = 0;
            board.rx = adapter.step(board.tx);
            heard |= adapter.busy();
            if (sdram) {
                board.sdram_driving = sdram->driving();
                board.sdram_read = sdram->data();
            }
            board.eval();
            if (sdram && sdram_was_low && board.sdram_clk)
                sdram->rising_edge({bool(board.sdram_clk_en), bool(board.sdram_cs),
                                    bool(board.sdram_ras), bool(board.sdram_cas),
                                    bool(board.sdram_we), board.sdram_ba, board.sdram_a,
                                    board.sdram_dqm, board.sdram_written});
        }
        quiet = heard ? 0 : quiet + 1;
        if (heard) last_heard = Clock::now();
    }
}

}  // namespace

int main(int count, char** words) {
    const auto number = [&](int index) { return std::atof(words[index]); };
    const auto whole = [&](int index) { return unsigned(number(index)); };
    try {
        fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
        Adapter adapter(STDIN_FILENO, number(2), number(3), std::strtoull(words[4], nullptr, 10));
        std::optional<Sdram> sdram;
        if (count > 5)
            sdram.emplace(SdramChip{whole(5), whole(6), whole(7), whole(8), number(9), number(10),
                                    number(11), number(12), number(13), number(14), number(15)},
                          1000 / number(1));
        VerilatedContext context;
        run(*std::make_unique<Vtop>(&context), adapter, sdram);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
