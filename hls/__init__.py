"""The compiler: from OpenCL C to a scheduled token network."""
