#include <stdexcept>

// Verilator's own handler would end the host program.
void vl_fatal(const char*, int, const char*, const char* message) {
    throw std::runtime_error(message);
}
