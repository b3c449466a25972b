import itertools
import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from cocotb_tools.runner import get_results, get_runner

from clweave.boards.export.names import vitis_name
from clweave.boards.export.vitis import kernel_arguments, vitis_files
from clweave.sim.tools import find_tool
from tests.launching import network_of


def arguments_of(folder):
    return [each.attrib for each in ElementTree.parse(folder / "kernel.xml").iter("arg")]


def run_vivado(script, *arguments):
    command = [find_tool("tclsh").path, Path(__file__).with_name("vivado.tcl"), script, *arguments]
    output = subprocess.run(command, cwd="/", stdout=subprocess.PIPE, text=True, check=True).stdout
    return [line.split("\t") for line in output.splitlines()]


def words_of(calls, command):
    (words,) = (call[1:] for call in calls if call[0] == command)
    return words


def after(words, option):
    return words[words.index(option) + 1]


def test_every_register_of_a_launch_is_an_argument(folder, manifest):
    arguments = arguments_of(folder)
    written = [*manifest.arguments, *(each for each in manifest.registers if each.access == "w")]
    assert [(int(a["offset"], 16), int(a["hostSize"], 16)) for a in arguments] == [
        (each.offset, each.size) for each in written
    ]
    assert [a["id"] for a in arguments] == [str(i) for i in range(len(arguments))]
    names = [a["name"] for a in arguments]
    assert names[:7] == ["out", "bias", "step", "spare", "ctrl_r", "work_dim_r", "work_dim"]


def test_only_buffers_belong_to_the_memory_port(folder):
    kinds = [(a["addressQualifier"], a["port"], a["type"]) for a in arguments_of(folder)]
    assert kinds[:2] == [("1", "m_axi_gmem", "int*")] * 2
    assert kinds[2:4] == [("0", "s_axi_control", "char"), ("0", "s_axi_control", "ulong")]
    ports = ElementTree.parse(folder / "kernel.xml").iter("port")
    assert [(p.get("name"), p.get("range"), p.get("dataWidth")) for p in ports] == [
        ("s_axi_control", "0x1000", "32"),
        ("m_axi_gmem", "0xFFFFFFFFFFFFFFFF", "32"),
    ]


def test_printf_takes_a_buffer_and_checks_take_sizes():
    source = 'kernel void k(global int *a, int i) { printf("%d", a[i]); }'
    arguments = kernel_arguments(network_of(source, "--checked").manifest)
    assert [each.name for each in arguments if each.is_buffer] == ["a", "printf_address"]
    assert {"extent_0", "printf_capacity"} < {each.name for each in arguments}
    # XRT writes every word up to the last argument, so no other register may lie between.
    assert all(a.offset + a.size == b.offset for a, b in itertools.pairwise(arguments))


def test_scripts_package_what_kernel_xml_describes(folder):
    calls = run_vivado(folder / "package_xo.tcl", "xc7z020clg400-1")
    assert after(words_of(calls, "create_project"), "-part") == "xc7z020clg400-1"
    assert words_of(calls, "add_files") == [str(folder / "krnl_mix.v"), str(folder / "mix.v")]
    ip, xo = words_of(calls, "ipx::package_project"), words_of(calls, "package_xo")
    assert after(xo, "-ip_directory") == after(ip, "-root_dir") == str(folder / "ip")
    kernel = ElementTree.parse(after(xo, "-kernel_xml")).find("kernel")
    name = after(xo, "-kernel_name")
    assert kernel.get("name") == name and ["set_property", "top", name] in (c[:3] for c in calls)
    assert kernel.get("vlnv") == f"{after(ip, '-vendor')}:{after(ip, '-library')}:{name}:1.0"

    properties = {(c[1], calls[int(c[3])][-2]): c[2] for c in calls if c[1:2] == ["address_offset"]}
    properties |= {(c[1], calls[int(c[3])][-2]): c[2] for c in calls if c[1:2] == ["size"]}
    buffers = [calls[int(c[2])][1] for c in calls if c[0] == "ipx::add_register_parameter"]
    assert buffers == ["out", "bias"] and properties["address_offset", "IP_ISR"] == "0x00C"
    for argument in arguments_of(folder):
        assert properties["address_offset", argument["name"]] == argument["offset"]
        assert int(properties["size", argument["name"]]) == 8 * int(argument["size"], 16)


def test_ip_is_packaged_without_vitis_or_a_part(folder):
    calls = run_vivado(folder / "package_ip.tcl")
    assert "-part" not in words_of(calls, "create_project")
    assert [call[0] for call in calls[-2:]] == ["ipx::save_core", "close_project"]


@pytest.mark.parametrize("kernel", ["_a", "a__b", "a_", "_", "x" * 40, "x" * 17 + "_" + "y" * 20])
def test_names_suit_vivado_and_xrt(manifest, kernel):
    name = vitis_name(replace(manifest, kernel=kernel))
    assert re.fullmatch("krnl(_[A-Za-z0-9]+)+", name) and len(f"{name}:{name}_1") < 64


def test_arguments_that_differ_in_case_get_other_names(manifest):
    slots = [replace(manifest.arguments[0], name=name) for name in ("a", "A", "a_r")]
    names = [each.name for each in kernel_arguments(replace(manifest, arguments=slots))]
    assert names[:3] == ["a", "A_r", "a_r_r"]


def test_a_type_stays_text(manifest):
    slot = replace(manifest.arguments[0], type='struct <"a" & b>*')
    text = vitis_files(replace(manifest, arguments=(slot,)))["kernel.xml"]
    assert ElementTree.fromstring(text).find(".//arg").get("type") == slot.type


@pytest.mark.parametrize("pointers", [0, 2])
def test_wrapper_passes_lint(folder, manifest, tmp_path, pointers):
    files = vitis_files(replace(manifest, arguments=manifest.arguments[:pointers]))
    (tmp_path / "wrapper.v").write_text(files["krnl_mix.v"])
    (tmp_path / "mix.v").write_bytes((folder / "mix.v").read_bytes())
    tool = find_tool("verilator")
    command = [tool.path, "--lint-only", "--top-module", "krnl_mix", "wrapper.v", "mix.v"]
    subprocess.run(command, cwd=tmp_path, env=tool.environment, check=True)


def test_wrapper_runs_as_xrt_would_drive_it(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", find_tool("iverilog").environment["PATH"])
    monkeypatch.setenv("COCOTB_RESOLVE_X", "zeros")
    monkeypatch.setenv("EXPORTED", os.fspath(folder))
    sources = [tmp_path / name for name in ("krnl_mix.v", "mix.v")]
    for source in sources:
        source.write_bytes((folder / source.name).read_bytes())
    runner, common = get_runner("icarus"), {"hdl_toplevel": "krnl_mix", "build_dir": tmp_path}
    runner.build(sources=sources, timescale=("1ns", "1ns"), **common)
    results = runner.test(test_module="tests.boards.export.xrt_bench", **common)
    assert get_results(results) == (4, 0)
