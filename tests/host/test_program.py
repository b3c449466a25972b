import warnings

import numpy as np
import pytest

import clweave.hls.frontend
import clweave.host as cl

STORE = "kernel void k(global int *out) { *out = VALUE; }\n"


def stored(emu, source, options=None, **keywords):
    out = emu.buffer(np.int32(0))
    emu.build(source, options, **keywords).k(emu.queue, (1,), None, out)
    return emu.read(out)[0]


@pytest.fixture
def translations(monkeypatch, tmp_path):
    """The sources that reach the front end, from an empty cache."""
    seen, translate = [], clweave.hls.frontend.translate
    monkeypatch.setenv("CLWEAVE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(
        clweave.hls.frontend, "translate", lambda *args: seen.append(args[0]) or translate(*args)
    )
    return seen


def test_error_has_its_place_line_and_caret(emu):
    program = cl.Program(emu.context, "\n" + STORE, filename="mine.cl")
    with pytest.raises(cl.RuntimeError) as raised:
        program.build()
    heading, line, caret = str(raised.value).splitlines()[1:4]
    column = STORE.index("VALUE")
    assert heading.startswith(f"mine.cl:2:{column + 1}: error: ")
    assert (line, caret) == (STORE.rstrip(), " " * column + "^")
    assert heading in program.get_build_info(emu.queue.device, cl.program_build_info.LOG)
    with pytest.raises(AttributeError, match="has not been built"):
        program.k  # noqa: B018


def test_warnings_come_again_from_the_cache(emu, translations):
    source = "#warning mind the gap\n#define VALUE 1\n" + STORE
    for _ in range(2):
        with pytest.warns(cl.CompilerWarning, match="<source>:1:.*mind the gap"):
            program = emu.build(source)
        assert "mind the gap" in program.get_build_info(None, cl.program_build_info.LOG)
    assert len(translations) == 1
    with warnings.catch_warnings(action="error"):
        emu.build(source, "-w")
    with pytest.raises(cl.RuntimeError, match=r"error: .*mind the gap"):
        emu.build(source, "-Werror")


def test_options_tell_builds_apart(emu):
    assert stored(emu, STORE, "-DVALUE=1") == 1
    assert stored(emu, STORE, ["-DVALUE=(5 - 3)"]) == 2


def test_cache_follows_the_headers(emu, translations, tmp_path):
    near, far = tmp_path / "near by", tmp_path / "far"
    near.mkdir()
    far.mkdir()

    def run():
        return stored(emu, "#include <value.h>\n" + STORE, ["-I", near, f'-I "{far}"'])

    for folder, value, count in (far, 1, 1), (far, 2, 2), (far, 1, 2), (near, 3, 3):
        (folder / "value.h").write_text(f"#define VALUE {value}\n")
        assert run() == run() == value
        assert len(translations) == count


def test_header_that_changes_after_the_build_is_not_seen(emu, tmp_path):
    source, header = '#include "value.h"\n' + STORE, tmp_path / "value.h"
    header.write_text("#define VALUE 7\n")
    emu.build(source, filename=tmp_path / "k.cl")
    program, out = emu.build(source, filename=tmp_path / "k.cl"), emu.buffer(np.int32(0))
    header.write_text("#define VALUE 8\n")
    program.k(emu.queue, (1,), None, out)
    assert emu.read(out)[0] == 7


def test_long_kernel_survives_the_cache(emu, translations):
    source = (
        "kernel void k(global int *out) { int x = *out;" + "x = x * x + 1;" * 1500 + "*out = x; }"
    )
    value = 0
    for _ in range(1500):
        value = (value * value + 1) % 2**32
    assert stored(emu, source) == stored(emu, source) == np.uint32(value).view(np.int32)
    assert len(translations) == 1


def test_device_follows_the_environment(monkeypatch):
    (platform,) = cl.get_platforms()
    assert cl.create_some_context().devices[0].name == "sim"
    monkeypatch.setenv("CLWEAVE_DEVICE", "emu")
    assert [device.name for device in platform.get_devices()] == ["emu", "sim", "cocotb"]
    assert platform.get_devices(cl.device_type.GPU) == cl.Context().devices == [cl.Device("emu")]
    assert platform.get_devices(device_type=cl.device_type.CPU) == []
    monkeypatch.setenv("CLWEAVE_DEVICE", "emulator")
    with pytest.raises(cl.RuntimeError, match=r"CLWEAVE_DEVICE.*sim, cocotb, emu"):
        cl.create_some_context()
