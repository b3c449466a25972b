"""What can go wrong with a device, as opposed to a kernel (`clweave.hls.launch.KernelFault`)."""

from __future__ import annotations


class DeviceError(RuntimeError):
    """A tool is missing or failed, or the hardware misbehaved. The message is for the user."""


class SettingsError(DeviceError, ValueError):
    """A setting or an environment variable has a value that cannot be used."""


class ProtocolError(DeviceError):
    """The hardware broke a rule of AXI."""

    def __str__(self) -> str:
        return f"the hardware broke a rule of AXI, which is a bug in clweave: {self.args[0]}"
