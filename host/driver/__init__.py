"""The OpenCL driver: a C library, and a server that turns its calls into `clweave.host`'s.

See docs/opencl.md.
"""
