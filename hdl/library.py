"""Emits each distinct unit once, however often it is used.

Elaborating, converting and compiling two hundred adders one by one takes minutes; two hundred
instances of one module take seconds.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any

from amaranth.hdl import ClockDomain, ClockSignal, Fragment, Instance, ResetSignal, Value
from amaranth.lib import wiring

from clweave.hls.manifest import identifier
from clweave.hls.target import FABRICS, Family

CLOCK, RESET = "clk", "rst"


def flat_ports(interface: Any) -> Iterator[tuple[str, wiring.Flow, Value]]:
    """The name in Verilog, direction and value of each port that has bits."""
    for path, member, value in interface.signature.flatten(interface):
        if len(Value.cast(value)):
            yield "__".join(map(str, path)), member.flow, Value.cast(value)


class Library:
    """The shared units of one design, on a chip of `family`. Their modules' names start
    with `prefix`.

    With `shared=False` nothing is shared: `instantiate` returns a new, real component, which
    Amaranth's simulator can run.
    """

    def __init__(self, *, shared: bool = True, prefix: str = "", family: Family = "ecp5") -> None:
        self.fabric = FABRICS[family]
        self._shared = shared
        self._prefix = prefix
        self._by_key: dict[tuple[str, Hashable], Definition] = {}
        self._by_name: dict[str, Definition] = {}

    def instantiate(self, name: str, key: Hashable, factory: Callable[[], Any]) -> Any:
        """A component with the signature of `factory()`, to be added as a submodule.

        Calls with equal `name` and `key` must describe equal hardware; `factory` then runs once.
        It may use the library itself. Attributes that are not ports, such as a latency, are
        read from the unit that it made.

        The unit's `sync` domain is the enclosing one, with its clock and its reset, and
        `DomainRenamer` applies. `ResetInserter` and `EnableInserter` cannot reach into a shared
        module: give the unit an enable port, and reset it through a local `ClockDomain`.
        """
        if not self._shared:
            return factory()
        if (name, key) not in self._by_key:
            unit = factory()
            definition = Definition(self._unused_name(name), unit)
            self._by_key[name, key] = self._by_name[definition.name] = definition
        return _Use(self._by_key[name, key])

    def definitions(self) -> Iterator[Definition]:
        """Each shared unit, with those that appear while the caller elaborates the others."""
        done = 0
        while pending := list(self._by_name.values())[done:]:
            yield from pending
            done += len(pending)

    def _unused_name(self, name: str) -> str:
        candidate = stem = self._prefix + identifier(name)
        count = 1
        while candidate in self._by_name:
            count += 1
            candidate = f"{stem}_{count}"
        return candidate


class Definition:
    """A shared unit as a module of its own, called `name`."""

    def __init__(self, name: str, unit: Any) -> None:
        self.name = name
        self.unit = unit

    def module(self) -> tuple[Fragment, list[tuple[str, wiring.Flow, Value]]]:
        """The module and its ports, which always include a clock and a reset."""
        sync = ClockDomain("sync")
        fragment = Fragment.get(self.unit, None)
        fragment.add_domains(sync)
        clocking = [(CLOCK, wiring.In, sync.clk), (RESET, wiring.In, sync.rst)]
        return fragment, [*clocking, *flat_ports(self.unit)]


class _Use(wiring.Component):
    def __init__(self, definition: Definition) -> None:
        self._definition: Definition | None = None
        super().__init__(definition.unit.signature)
        # Only now, or the unit's own ports would seem to be attributes that are taken.
        self._definition = definition

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or self._definition is None:
            raise AttributeError(name)
        return getattr(self._definition.unit, name)

    def elaborate(self, platform: Any) -> Instance:
        assert self._definition is not None
        return Instance(
            self._definition.name,
            ("i", CLOCK, ClockSignal()),
            ("i", RESET, ResetSignal(allow_reset_less=True)),
            *(
                ("i" if flow == wiring.In else "o", name, value)
                for name, flow, value in flat_ports(self)
            ),
        )
