import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from clweave.boards.export.header import c_header
from clweave.hls.manifest import FaultSite
from clweave.sim.tools import find_tool
from tests.launching import network_of

COMPILERS = {"c": ["gcc", "-std=c99"], "c++": ["g++", "-std=c++11", "-x", "c++"]}
PROGRAM = """
#include <stdio.h>
#include "k.h"
#include "k.h"
static uint32_t registers[1024];
int main(void) {{ {body}; return 0; }}
"""


@pytest.fixture
def run(tmp_path):
    def compile_and_run(manifest, body, language="c"):
        (tmp_path / "k.h").write_text(c_header(manifest))
        (tmp_path / "main.c").write_text(PROGRAM.format(body=f"(void)registers; {body}"))
        strict = ["-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror"]
        compiler, *flags = COMPILERS[language]
        command = [find_tool(compiler).path, *flags, *strict, "main.c"]
        subprocess.run(command, cwd=tmp_path, check=True)
        return subprocess.run([tmp_path / "a.out"], capture_output=True, check=True).stdout

    return compile_and_run


@pytest.mark.parametrize("language", COMPILERS)
def test_a_launch_writes_the_registers_of_the_manifest(run, manifest, language):
    body = """
        int16_t ctrl[2] = {5, -6};
        uint32_t offset[2] = {7, 8}, global_size[2] = {64, 6}, local_size[2] = {16, 2};
        mix_set_arg_out(registers, UINT64_C(0x1122334455667700));
        mix_set_arg_bias(registers, 128);
        mix_set_arg_step(registers, -3);
        mix_set_arg_spare(registers, 64);
        mix_set_arg_ctrl(registers, ctrl);
        mix_set_arg_work_dim(registers, 1000);
        if (mix_set_range(registers, 2, offset, global_size, local_size)) mix_start(registers);
        fwrite(registers, 1, MIX_REGISTER_BYTES, stdout)"""
    wanted = bytearray(4096)
    values = [np.uint64(0x1122334455667700), np.uint64(128), np.int8(-3), np.uint64(64)]
    values += [np.int16([5, -6]), np.int32(1000)]
    for slot, value in zip(manifest.arguments, values, strict=True):
        wanted[slot.offset : slot.offset + slot.size] = value.tobytes()
    words = {"control": 1, "work_dim": 2}
    ranges = {"global_size": (64, 6, 1), "local_size": (16, 2, 1), "num_groups": (4, 3, 1)}
    for name, sizes in (ranges | {"global_offset": (7, 8, 0)}).items():
        words |= {f"{name}_{axis}": size for axis, size in zip("xyz", sizes, strict=True)}
    for name, word in words.items():
        offset = manifest.register(name).offset
        wanted[offset : offset + 4] = word.to_bytes(4, "little")
    assert run(manifest, body, language) == wanted


def test_constants_and_readers_agree_with_the_manifest(run, manifest):
    build, cycles = (manifest.register(name).offset // 4 for name in ("build_id", "cycles"))
    wanted = {f"MIX_REG_{each.name.upper()}": each.offset for each in manifest.registers}
    wanted |= {f"MIX_ARG_{slot.name}": slot.offset for slot in manifest.arguments}
    wanted |= {
        "MIX_CAPACITY_spare": manifest.arguments[3].capacity,
        "mix_is_present(registers)": 0,
        f"(registers[{build}] = 0x{manifest.build_id[8:]}, "
        f"registers[{build + 1}] = 0x{manifest.build_id[:8]}, mix_is_present(registers))": 1,
        f"(registers[{cycles}] = 5, registers[{cycles + 1}] = 1, mix_cycles(registers))": 2**32 + 5,
        "(registers[0] = 5, mix_is_done(registers))": 0,
        "(registers[0] = 2, mix_is_done(registers))": 1,
        "(mix_fault(registers) == NULL)": 1,
    }
    body = ";".join(f'printf("%llu ", (unsigned long long){each})' for each in wanted)
    assert list(map(int, run(manifest, body).split())) == list(wanted.values())


def test_ranges_that_the_hardware_cannot_run_are_refused(run, manifest):
    def allowed(manifest, *ranges):
        calls = (
            f"{{ uint32_t o[] = {{{offset}}}, g[] = {{{size}}}, l[] = {{{group}}};"
            f'printf("%d", mix_set_range(registers, {dimensions}, o, g, l)); }}'
            for dimensions, offset, size, group in ranges
        )
        return run(manifest, "".join(calls))

    bad = [(0, 0, 8, 4), (4, 0, 8, 4), (1, 0, 8, 3), (1, 0, 8, 0), (1, 0, 0, 4), (1, 0, 512, 512)]
    bad += [(1, 2**31 - 8, 8, 4), (2, "0, 0", "65536, 65536", "65536, 65536")]
    assert allowed(manifest, (1, 2**31 - 9, 8, 4), (1, 0, 512, 256), *bad) == b"11" + b"0" * 8
    required = replace(manifest, reqd_work_group_size=(4, 1, 1))
    assert allowed(required, (1, 0, 8, 4), (1, 0, 8, 2)) == b"10"


def test_a_fault_stays_text(run, manifest):
    site = FaultSite('a"b\\*/??/\n%s\udcffé1.cl', 3, 4, 'x == "y"')
    body = "registers[MIX_REG_FAULT / 4] = 1; fputs(mix_fault(registers), stdout)"
    said = run(replace(manifest, faults=(site,)), body)
    assert said == f"{site.file}:3:4: {site.message}".encode(errors="surrogateescape")


def test_a_checked_kernel_takes_each_buffer_s_size(run):
    manifest = network_of("kernel void k(global int *a, int i) { a[i] = 1; }", "--checked").manifest
    extent, abort = (manifest.register(name).offset // 4 for name in ("extent_0", "abort"))
    body = f"""k_set_arg_a(registers, 128, 40); k_abort(registers);
        printf("%d %d %s", registers[{extent}], registers[{abort}], k_describe_fault(1))"""
    assert re.fullmatch(rb"40 1 test.cl:1:\d+: an access outside 'a'", run(manifest, body))


def test_names_may_be_keywords_or_differ_in_case(run):
    source = """
    typedef struct { int a; char b[5]; } pair;
    kernel void new(global void *class, pair registers, double a, float A, uint3 value) {}"""
    manifest = network_of(source).manifest
    body = """new_set_arg_a(registers, 0.5); new_set_arg_A(registers, 2.0f);
        fwrite(registers + NEW_ARG_a / 4, 1, 12, stdout)"""
    assert run(manifest, body, "c++") == np.float64(0.5).tobytes() + np.float32(2).tobytes()
