"""Named values that follow a computation from stage to stage."""

from __future__ import annotations

from dataclasses import dataclass, field

from amaranth.hdl import Const, Module, Signal, Value


@dataclass
class _Netlist:
    multiplier: int
    # For each name, the stage that defines it, and its copies from that stage on.
    values: dict[str, tuple[int, list[Value]]] = field(default_factory=dict)
    wires: list[object] = field(default_factory=list)
    registers: list[object] = field(default_factory=list)


class Pipeline:
    """`s.name = value` defines a signal in the current stage, and `s.name` reads the latest
    definition, through one register for each `advance()` since.

    What has been read belongs to that stage: never keep it across an `advance()`.
    """

    _netlist: _Netlist
    stage: int

    def __init__(self, netlist: _Netlist, stage: int = 0) -> None:
        vars(self).update(_netlist=netlist, stage=stage)

    @classmethod
    def create(cls, multiplier: int) -> Pipeline:
        return cls(_Netlist(multiplier))

    @property
    def multiplier(self) -> int:
        """The width of the factors of the chip's DSP blocks."""
        return self._netlist.multiplier

    def advance(self, stages: int = 1) -> None:
        vars(self)["stage"] += stages

    def fork(self) -> Pipeline:
        """A branch that shares all names but advances on its own."""
        return Pipeline(self._netlist, self.stage)

    def join(self, branch: Pipeline) -> None:
        """Wait, if need be, for the branch's current stage."""
        self.advance(max(0, branch.stage - self.stage))

    def define(self, name: str, value: Value | int) -> Value:
        value = Value.cast(value)
        if len(value) == 0:
            value = Const(0, 0)
        if not isinstance(value, Const):
            wire = Signal(value.shape(), name=f"{name}_{self.stage}")
            self._netlist.wires.append(wire.eq(value))
            value = wire
        self._netlist.values[name] = self.stage, [value]
        return value

    def read(self, name: str) -> Value:
        first, copies = self._netlist.values[name]
        assert first <= self.stage, f"{name} is read in stage {self.stage}, before {first}"
        if isinstance(copies[0], Const):
            return copies[0]
        for stage in range(first + len(copies), self.stage + 1):
            register = Signal(copies[0].shape(), name=f"{name}_r{stage}", reset_less=True)
            self._netlist.registers.append(register.eq(copies[-1]))
            copies.append(register)
        return copies[self.stage - first]

    def feed_back(self, register: Signal, value: Value) -> None:
        """Give a register of the caller's its value for the next cycle."""
        self._netlist.registers.append(register.eq(value))

    def __setattr__(self, name: str, value: Value | int) -> None:
        self.define(name, value)

    def __getattr__(self, name: str) -> Value:
        if name not in self._netlist.values:
            raise AttributeError(name)
        return self.read(name)

    def emit(self, m: Module, enable: Value) -> None:
        m.d.comb += self._netlist.wires
        with m.If(enable):
            m.d.sync += self._netlist.registers
