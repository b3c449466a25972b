"""The `clweave` command."""
