"""Contexts: devices that share one address space and one clock."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self

from clweave.hls.launch import write_to_standard_output
from clweave.host import shutdown
from clweave.host.addresses import AddressSpace
from clweave.host.constants import context_info, device_type, status_code
from clweave.host.errors import LogicError, RuntimeError
from clweave.host.info import Counted
from clweave.host.platform import Device, Platform
from clweave.host.scheduler import Scheduler


class Context(Counted):
    """`output` is given what its kernels print."""

    _queries = context_info

    forgives_overruns = prints_failures = False

    def __init__(
        self,
        devices: Sequence[Device] | None = None,
        properties: Sequence[tuple[int, Any]] | None = None,
        dev_type: int | None = None,
    ) -> None:
        if devices is None:
            devices = Platform().get_devices(device_type.DEFAULT if dev_type is None else dev_type)
            if not devices:
                what = "clweave has no device of that type; its devices are accelerators"
                raise RuntimeError("Context", status_code.DEVICE_NOT_FOUND, what)
        listed = isinstance(devices, Sequence) and len(devices) > 0
        if not listed or not all(isinstance(device, Device) for device in devices):
            what = f"expected a list of one or more devices, not {devices!r}"
            raise LogicError("Context", status_code.INVALID_DEVICE, what)
        self.devices = list(dict.fromkeys(devices))
        self.num_devices = len(self.devices)
        self.properties = list(properties or ())
        self.addresses = AddressSpace()
        self.scheduler = Scheduler()
        self.output: Callable[[bytes], object] = write_to_standard_output
        shutdown.register()

    def __repr__(self) -> str:
        return f"<clweave.host.Context on {', '.join(device.name for device in self.devices)}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """Buffers are freed with their last reference, so there is nothing to close."""

    @staticmethod
    def require(routine: str, context: object) -> None:
        if not isinstance(context, Context):
            what = f"the first argument must be a Context, not {type(context).__name__}"
            raise LogicError(routine, status_code.INVALID_CONTEXT, what)


def create_some_context(
    interactive: bool | None = None, answers: Sequence[object] | None = None
) -> Context:
    """A context on the devices that `CLWEAVE_DEVICE` names, or on `sim`. It never asks."""
    return Context()
