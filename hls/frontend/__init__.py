"""From OpenCL C text to the IR."""
