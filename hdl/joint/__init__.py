"""One module for kernels that run at the same time, with the FIFOs between them."""
