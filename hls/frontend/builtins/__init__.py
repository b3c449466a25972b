"""The built-in functions: primitives written here, and the loader of those in OpenCL C."""
