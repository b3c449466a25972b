"""Samplers, as the arguments of kernels."""

from __future__ import annotations

from clweave.hls.images import Sampling
from clweave.host import image_constants
from clweave.host.constants import status_code
from clweave.host.context import Context
from clweave.host.errors import LogicError
from clweave.host.info import Counted


class Sampler(Counted):
    """A kernel is built anew for each `state` that it is launched with."""

    _queries = image_constants.sampler_info

    def __init__(
        self, context: Context, normalized_coords: bool, addressing_mode: int, filter_mode: int
    ) -> None:
        Context.require("Sampler", context)
        names = []
        for constants, value in (
            (image_constants.addressing_mode, addressing_mode),
            (image_constants.filter_mode, filter_mode),
        ):
            if value not in constants.names():
                what = f"{value!r} is none of the constants of {constants.__name__}"
                raise LogicError("Sampler", status_code.INVALID_VALUE, what)
            names.append(constants.to_string(value))
        self.context, self.normalized_coords = context, bool(normalized_coords)
        self.addressing_mode, self.filter_mode = addressing_mode, filter_mode
        self.state = Sampling(names[0], names[1], self.normalized_coords)

    def __repr__(self) -> str:
        return f"<clweave.host.Sampler {self.state}>"
