"""The front end: OpenCL C source to the IR."""

from clweave.hls.frontend.translation import Translation, translate

__all__ = ["Translation", "translate"]
