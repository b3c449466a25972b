"""A kernel's hardware, packaged for other people's tools. See docs/export.md."""
