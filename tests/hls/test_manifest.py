import json

import pytest

from clweave.hls.diagnostics import Location
from clweave.hls.ir.nodes import Argument, Kernel
from clweave.hls.ir.types import Space
from clweave.hls.manifest import Area, FaultSite, LoopSummary, Manifest, ManifestError
from clweave.hls.target import Target

ARGUMENTS = (
    Argument("out", "float*", Space.GLOBAL, 4, "float32"),
    Argument("flag", "char", None, 1, "int8"),
    Argument("tile", "int*", Space.LOCAL, 4, "int32"),
    Argument("odd", "struct odd", None, 10, None),
    Argument("table", "short*", Space.CONSTANT, 2, "int16", const=True),
)


def create(arguments=ARGUMENTS, name="k", file="k.cl", loops=(), faults=(), build_id="one"):
    return Manifest.create(
        Kernel(name, arguments, (), Location(file, 2, 1), reqd_work_group_size=(8, 4, 1)),
        Target(bus_width=64),
        may_alias=False,
        written={"out"},
        max_work_group_size=32,
        local_capacities={"tile": 512},
        loops=loops,
        area=Area(10, 20, 1, 2),
        faults=faults,
        build_id=build_id,
    )


def test_arguments_take_whole_words_from_0x10():
    slots = [(a.offset, a.size, a.written, a.capacity) for a in create().arguments]
    assert slots == [
        (0x10, 8, True, None),
        (0x18, 1, False, None),
        (0x1C, 8, False, 512),
        (0x24, 10, False, None),
        (0x30, 8, False, None),
    ]


def test_the_other_registers_surround_the_arguments():
    manifest = create()
    names = "control interrupt_status work_dim global_size_x global_offset_z cycles fault build_id"
    offsets = [manifest.register(name).offset for name in names.split()]
    assert offsets == [0x00, 0x0C, 0x38, 0x3C, 0x68, 0x6C, 0x74, 0x78]


def test_the_control_port_widens_for_a_large_argument():
    assert create().ports.control_address == 12
    assert create((Argument("big", "struct big", None, 5000, None),)).ports.control_address == 13


def test_json_round_trip():
    loops = [LoopSummary("k.cl", 4, 2, 'a "quoted" reason', 8)]
    manifest = create(loops=loops, faults=[FaultSite("k.cl", 5, 3, "barrier")])
    assert Manifest.from_json(manifest.to_json()) == manifest
    fields = json.loads(manifest.to_json())
    assert fields["format_version"] == 1
    assert [a["space"] for a in fields["arguments"]] == ["global", None, "local", None, "constant"]


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"format_version": 1}', b"\xff\xfe\x00"])
def test_what_is_no_manifest_is_refused(text):
    with pytest.raises(ManifestError, match="not a clweave manifest"):
        Manifest.from_json(text)


def test_another_version_is_refused_by_number():
    with pytest.raises(ManifestError, match="format version 2"):
        Manifest.from_json('{"format_version": 2}')


def test_only_the_users_own_path_may_be_absolute():
    files = ["/home/me/k.cl", "/opt/clweave/builtins/math.cl", "include/h.h"]
    manifest = create(
        file=files[0],
        loops=[LoopSummary(file, 1, 1, "", 1) for file in files],
        faults=[FaultSite(files[1], 1, 1, "")],
    )
    assert [loop.file for loop in manifest.loops] == [files[0], "math.cl", files[2]]
    assert "/opt" not in manifest.to_json()


def test_builds_are_told_apart():
    assert create().build_id == create().build_id != create(build_id="two").build_id


def test_the_module_has_the_kernels_name_wherever_it_can():
    names = [create(name=name).module for name in ("module", "interrupts", "interrupt")]
    assert names == ["module", "interrupts", "interrupt_kernel"]
