"""However a kernel, its header and its arrays were saved, hardware and results are the same.

tests/hls/frontend/test_tokens.py and tests/cli/test_run.py have more forms of each alone.
"""

import codecs
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from clweave.cli import main
from clweave.cli.sources import translate_file
from clweave.hls.diagnostics import CompileError
from clweave.hls.frontend import translate
from clweave.hls.options import BuildOptions
from clweave.hls.pipeline import synthesize

KERNEL = """// Größe in µm
#include "größe 1.h"
kernel void k(global int *p) {
    #pragma unroll 1
    for (int i = 0; i < 6; i++) p[i] = SCALE(p[i]) + i; /* ±0 */
}
"""
HEADER = """#ifndef SCALE // é
#define SCALE(x) \\
    ((x) * 3)
#endif
"""
SAVES = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "Latin-1": lambda text: text.encode("latin-1"),
    "no final newline": lambda text: text.rstrip().encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").replace("e\xa01", "e 1").encode(),
}


def write(folder, save):
    folder.mkdir()
    (folder / "größe 1.h").write_bytes(save(HEADER))
    (folder / "k é.cl").write_bytes(save(KERNEL))
    return str(folder / "k é.cl")


def hardware(file):
    """The build id is a hash of the IR after all passes."""
    manifest = synthesize(translate_file(file, BuildOptions())["k"], BuildOptions()).manifest
    return manifest.build_id, manifest.area, [replace(loop, file="") for loop in manifest.loops]


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_the_hardware_is_that_of_the_clean_files(save, tmp_path):
    assert hardware(write(tmp_path / "my café", save)) == hardware(
        write(tmp_path / "a", str.encode)
    )


@pytest.mark.parametrize("device", ["emu", pytest.param("sim", marks=pytest.mark.conformance)])
def test_a_launch_from_odd_files_and_paths(device, tmp_path):
    file = write(folder := tmp_path / "my café", SAVES["UTF-16"])
    values = np.arange(6).reshape(2, 3)
    np.save(folder / "in é.npy", np.asfortranarray(values, ">i4"))
    words = ["run", file, "--on", device, "--global", "1", f"p={folder / 'in é.npy'}"]
    assert main([*words, "-o", str(folder / "out é")]) == 0
    assert np.load(Path(folder, "out é", "p.npy")).tolist() == (4 * values).tolist()


@pytest.mark.parametrize(
    "line",
    [
        "#include \u201ca.h\u201d",
        "#if \u2018a\u2019\n#endif",
        "#define A \u201ca\u201d\nA",
        "#pragma unroll \u201c2\u201d\nfor (;;);",
        "printf(\u201ca\u201d);",
    ],
)
def test_a_curly_quote_is_named_wherever_it_stands(line):
    with pytest.raises(CompileError, match=r"k\.cl:[23]:\d+: error: .*quotation mark.*; write ."):
        translate(f"kernel void k() {{\n{line}\n}}", "k.cl")
