"""Transformations of the IR, one a file. `clweave.hls.pipeline` gives their order."""
