"""A Vitis RTL kernel: a wrapper with 64-bit addresses, kernel.xml, and Vivado's scripts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from xml.etree import ElementTree

from amaranth.hdl import Shape
from amaranth.lib import wiring

from clweave.boards.export.names import VENDOR, vitis_name
from clweave.boards.export.rendering import render
from clweave.hdl.memory.axi import Axi4
from clweave.hdl.register_port import Axi4Lite
from clweave.hls.ir.types import Space
from clweave.hls.manifest import WORD_BYTES, Manifest, Register

LIBRARY, VERSION = "kernel", "1.0"
CONTROL_PORT, MEMORY_PORT = "s_axi_control", "m_axi_gmem"
# What Vitis calls the four registers that come before the arguments.
CONTROL_REGISTERS = ("CTRL", "GIER", "IP_IER", "IP_ISR")

_ADDRESS_BITS = 64


@dataclass(frozen=True)
class KernelArgument:
    """What XRT sets: `host_size` bytes at `offset`, in `size` bytes of registers."""

    name: str
    type: str
    offset: int
    host_size: int
    is_buffer: bool = False

    @property
    def size(self) -> int:
        return self.host_size + -self.host_size % WORD_BYTES


class Port(NamedTuple):
    name: str
    is_output: bool
    width: int


def vitis_files(manifest: Manifest) -> dict[str, str]:
    name, arguments = vitis_name(manifest), kernel_arguments(manifest)
    values = {
        "manifest": manifest,
        "name": name,
        "arguments": arguments,
        "vendor": VENDOR,
        "library": LIBRARY,
        "version": VERSION,
    }
    return {
        f"{name}.v": render(
            "wrapper.v",
            ports=list(_ports(manifest)),
            pointers=[argument for argument in arguments if argument.is_buffer],
            **values,
        ),
        "kernel.xml": _kernel_xml(manifest, arguments),
        "package_ip.tcl": render("package_ip.tcl", control_registers=CONTROL_REGISTERS, **values),
        "package_xo.tcl": render("package_xo.tcl", **values),
    }


def kernel_arguments(manifest: Manifest) -> list[KernelArgument]:
    """The kernel's own, and then the other registers that a launch writes.

    XRT can only set what is an argument, and it drops whatever is declared as a `local` pointer.
    """
    launch = [_launch_argument(each) for each in manifest.registers if each.access == "w"]
    # Vivado compares registers' names without regard to case.
    taken = {name.lower() for name in (*CONTROL_REGISTERS, *(each.name for each in launch))}
    own = []
    for slot in manifest.arguments:
        name = slot.name
        while name.lower() in taken:
            name += "_r"
        taken.add(name.lower())
        type = "ulong" if slot.space is Space.LOCAL else slot.type
        own.append(KernelArgument(name, type, slot.offset, slot.size, slot.is_buffer))
    return own + launch


def _launch_argument(register: Register) -> KernelArgument:
    is_buffer = register.name == "printf_address"
    type = "char*" if is_buffer else "uint" if register.size == WORD_BYTES else "ulong"
    return KernelArgument(register.name, type, register.offset, register.size, is_buffer)


def _kernel_xml(manifest: Manifest, arguments: list[KernelArgument]) -> str:
    name, widths = vitis_name(manifest), manifest.ports
    root = ElementTree.Element("root", versionMajor="1", versionMinor="6")
    kernel = ElementTree.SubElement(
        root,
        "kernel",
        name=name,
        language="ip_c",
        vlnv=f"{VENDOR}:{LIBRARY}:{name}:{VERSION}",
        attributes="",
        # To XRT a launch is one task, however many work-items it has.
        preferredWorkGroupSizeMultiple="0",
        workGroupSize="1",
        interrupt="true",
        hwControlProtocol="ap_ctrl_hs",
    )
    ports = ElementTree.SubElement(kernel, "ports")
    for port, mode, span, width in (
        (CONTROL_PORT, "slave", 1 << widths.control_address, widths.control_data),
        (MEMORY_PORT, "master", (1 << _ADDRESS_BITS) - 1, widths.memory_data),
    ):
        ElementTree.SubElement(
            ports,
            "port",
            name=port,
            mode=mode,
            range=f"0x{span:X}",
            dataWidth=str(width),
            portType="addressable",
            base="0x0",
        )
    listing = ElementTree.SubElement(kernel, "args")
    for index, argument in enumerate(arguments):
        ElementTree.SubElement(
            listing,
            "arg",
            name=argument.name,
            addressQualifier=str(int(argument.is_buffer)),
            id=str(index),
            port=MEMORY_PORT if argument.is_buffer else CONTROL_PORT,
            size=f"0x{argument.size:X}",
            offset=f"0x{argument.offset:03X}",
            type=argument.type,
            hostOffset="0x0",
            hostSize=f"0x{argument.host_size:X}",
        )
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _ports(manifest: Manifest) -> Iterator[Port]:
    yield from (Port("ap_clk", False, 1), Port("ap_rst_n", False, 1), Port("interrupt", True, 1))
    for bus, signature in (
        (CONTROL_PORT, Axi4Lite(manifest.ports.control_address).flip()),
        (MEMORY_PORT, Axi4(manifest.ports.memory_data)),
    ):
        for signal, member in signature.members.items():
            widened = bus == MEMORY_PORT and signal.endswith("addr")
            width = _ADDRESS_BITS if widened else Shape.cast(member.shape).width
            yield Port(f"{bus}_{signal}", member.flow is wiring.Out, width)
