"""The hardware round a program's kernels that makes them a whole board design."""
