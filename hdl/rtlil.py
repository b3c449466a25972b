"""Amaranth's way from a design to RTLIL, without two costs that grow too fast.

Its steps are private, which is why its version is pinned.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

from amaranth.back import rtlil
from amaranth.hdl import Fragment, Value, _ast, _ir, _nir
from amaranth.lib import wiring

from clweave.hdl.contents import Contents

Port = tuple[str, wiring.Flow, Value]

_DIRECTIONS = {wiring.In: _ir.PortDirection.Input, wiring.Out: _ir.PortDirection.Output}


def to_rtlil(name: str, module: Any, ports: Iterable[Port], contents: Contents) -> str:
    """Each memory gets only its first row; `contents` is given them all."""
    listed = [(port, value, _DIRECTIONS[flow]) for port, flow, value in ports]
    netlist = _Netlist(Fragment.get(module, None).prepare(ports=listed, hierarchy=(name,)))
    for cell in netlist.cells:
        if isinstance(cell, _nir.Memory):
            cell.attributes = cell.attributes | contents.keep(cell.width, cell.init)
    empty, text = rtlil.EmptyModuleChecker(netlist), rtlil.Design(emit_src=False)
    for index, each in enumerate(netlist.modules):
        if not empty.is_empty(index):
            builder = text.module(".".join(each.name))
            _Emitter(builder, netlist, each, _ast.SignalDict(), empty).emit()
    return str(text)


class _Netlist(_nir.Netlist):
    def __init__(self, design: Any) -> None:
        super().__init__()
        _ir._emit_netlist(self, design)
        self.check_comb_cycles()
        self.resolve_all_nets()
        _ir._compute_net_flows(self)
        _ir._compute_ports(self)

    def resolve_net(self, net: Any) -> Any:
        """Shortens the chain of wires that it follows, or each of its signals would follow it."""
        chain = []
        while net.is_late:
            chain.append(net)
            net = self.connections[net]
        for wire in chain:
            self.connections[wire] = net
        return net


class _Emitter(rtlil.ModuleEmitter):
    def emit_memory(self, cell_idx: int, cell: Any) -> None:
        first_row = copy.copy(cell)
        first_row.depth, first_row.init = 1, cell.init[:1]
        super().emit_memory(cell_idx, first_row)
