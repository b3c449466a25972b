"""The path from loads and stores to the AXI4 master."""
