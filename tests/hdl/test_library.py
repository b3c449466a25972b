from amaranth.hdl import Fragment
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.library import Library, flat_ports
from tests.sim.toy import Adder, Counter


def test_a_unit_is_made_once_for_each_key():
    library, made = Library(prefix="k."), []

    def factory():
        made.append(Adder())
        return made[-1]

    uses = [library.instantiate("add i32", key, factory) for key in (1, 1, 2, 1)]
    assert len(made) == 2
    assert uses[0].signature == made[0].signature
    assert uses[0].a is not uses[1].a
    modules = [Fragment.get(use, None).type for use in uses]
    assert modules == ["k.add_i32", "k.add_i32", "k.add_i32_2", "k.add_i32"]
    assert [each.module() and each.name for each in library.definitions()] == modules[1:3]


def test_units_that_appear_during_elaboration_are_defined_too():
    library = Library()
    Fragment.get(library.instantiate("counter", (), lambda: Counter(library)), None)
    assert [each.module() and each.name for each in library.definitions()] == ["counter", "adder"]


def test_other_attributes_come_from_the_unit():
    unit = Adder()
    unit.latency = 3
    use = Library().instantiate("adder", (), lambda: unit)
    assert use.latency == 3
    assert not hasattr(use, "capacity")
    for elaboratable in (use, unit):
        Fragment.get(elaboratable, None)


def test_without_sharing_each_unit_is_real():
    library = Library(shared=False)
    first, second = (library.instantiate("adder", (), Adder) for _ in range(2))
    assert isinstance(first, Adder)
    assert Fragment.get(first, None) is not Fragment.get(second, None)
    assert not list(library.definitions())


def test_ports_without_bits_are_left_out():
    inner = wiring.Signature({"payload": Out(0), "valid": Out(1)})
    interface = wiring.Signature({"i": In(inner).array(2)}).create()
    ports = [(name, flow) for name, flow, _ in flat_ports(interface)]
    assert ports == [("i__0__valid", In), ("i__1__valid", In)]
