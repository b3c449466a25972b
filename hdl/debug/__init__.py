"""The hardware that tells users what a kernel does: faults, a watchdog, printf and counters."""
