"""Facts about the IR that passes and the network builder share."""
