import shutil
import sys

import numpy as np
import pytest

import clweave.host as cl
from clweave.boards import pynq
from clweave.hls.launch import Launch, Unfinished
from clweave.hls.options import BuildOptions
from clweave.sim.design import Request
from clweave.sim.errors import DeviceError
from clweave.sim.settings import Settings
from tests.boards.export.exported import OPTIONS, SOURCE, expected
from tests.boards.export.pynq_stand_in import MMIO, Board
from tests.launching import compile_kernel, ndrange

IP = "clweave:kernel:krnl_mix:1.0"
OTHER_IP = "xilinx.com:ip:axi_dma:7.1", None
BIAS = np.arange(20, dtype=np.int32) * 7
RIGHT = expected(BIAS, -3, (5, 20), 1000, 4).tolist()


@pytest.fixture
def board(folder, tmp_path, monkeypatch):
    """In a folder with design.bit, design.hwh and the kernel's record."""
    board = Board()
    board.designs["design.bit"] = [OTHER_IP, (IP, folder)]
    monkeypatch.setitem(sys.modules, "pynq", board)
    monkeypatch.chdir(tmp_path)
    for name in "design.bit", "design.hwh":
        (tmp_path / name).touch()
    shutil.copy(folder / "mix.pynq.json", tmp_path)
    return board


def load(source=SOURCE, options=""):
    kernel = compile_kernel(source, options)
    request = Request(lambda: kernel, BuildOptions.parse(options), "", Settings(), lambda _: None)
    return pynq.load("design.bit", request)


def run(loaded, items=BIAS.size, **settings):
    out, bias = np.zeros(items, np.int32), np.resize(BIAS, items)
    bias.flags.writeable = False
    memory = {1 << 20: out.view(np.uint8), 2 << 20: bias.view(np.uint8)}
    values = [*np.uint64(list(memory)), np.int8(-3), np.uint64(16), np.int16([5, 20])]
    values = [each.tobytes() for each in (*values, np.int32(1000))]
    outcome = loaded.launch(Launch(ndrange(items, 4), values, memory, **{"timeout": 60} | settings))
    assert outcome.cycles > items
    return out.tolist()


def test_launches_share_one_download_and_free_their_buffers(board):
    loaded = load("// moved\n" + SOURCE)
    assert [run(loaded), run(loaded), run(load())] == [RIGHT] * 3
    assert board.downloads == 1 and board.memory == {}


def test_a_displaced_bitstream_is_loaded_again(board):
    loaded = load()
    run(loaded)
    board.designs["other.bit"] = [OTHER_IP]
    board.Overlay("other.bit")
    assert run(loaded) == RIGHT


def test_the_bare_core_is_found_too(board, folder):
    board.designs["design.bit"] = [("xilinx.com:module_ref:mix:1.0", folder)]
    assert run(load()) == RIGHT


def test_without_the_record_the_options_must_be_the_same(board, tmp_path):
    (tmp_path / "mix.pynq.json").unlink()
    assert run(load(options=OPTIONS)) == RIGHT
    with pytest.raises(DeviceError, match=r"another build of kernel 'mix'.*mix\.pynq\.json"):
        run(load())


def test_a_changed_source_is_refused(board):
    with pytest.raises(DeviceError, match="exported from another kernel 'mix'"):
        load(SOURCE.replace("-1;", "-2;"))


@pytest.mark.parametrize("flag", ["--may-alias", "--checked"])
def test_a_feature_that_was_not_exported_is_refused(board, flag):
    with pytest.raises(DeviceError, match=f"export it again with {flag}"):
        load(options=flag)


def test_a_bitstream_without_the_kernel_lists_its_ip(board):
    board.designs["design.bit"] = [OTHER_IP]
    with pytest.raises(DeviceError, match=r"no core krnl_mix .* its IP is: ip_0"):
        run(load())


@pytest.mark.parametrize("name", ["design.bit", "design.hwh"])
def test_a_missing_file_is_named(board, tmp_path, name):
    (tmp_path / name).unlink()
    with pytest.raises(DeviceError, match=name):
        load()


@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 2}', '{"format_version": 1}'])
def test_a_damaged_record_is_named(board, tmp_path, text):
    (tmp_path / "mix.pynq.json").write_text(text)
    with pytest.raises(DeviceError, match=r"cannot read .*mix\.pynq\.json"):
        load()


def test_failures_of_pynq_are_explained(board, monkeypatch):
    board.designs.clear()
    with pytest.raises(DeviceError, match=r"PYNQ cannot load .*design\.bit"):
        run(load())
    monkeypatch.setitem(sys.modules, "pynq", None)
    with pytest.raises(DeviceError, match="needs the package pynq"):
        load()


def test_memory_that_is_full_or_out_of_reach_is_explained_and_freed(board):
    loaded, board.capacity = load(), 200
    with pytest.raises(DeviceError, match="no 128 bytes of contiguous memory"):
        run(loaded)
    board.next_address = 0x8_0000_0000
    with pytest.raises(DeviceError, match="put a buffer at 0x800000000"):
        run(loaded)
    assert board.memory == {}


def test_no_waveform_is_promised(board):
    with pytest.raises(DeviceError, match="cannot record a waveform"):
        run(load(), wave="k.vcd")


def test_a_timeout_stops_the_core(board):
    loaded = load()
    with pytest.raises(Unfinished):
        run(loaded, 40_000, timeout=0.001)
    assert board.memory == {} and run(loaded) == RIGHT


@pytest.mark.parametrize("abort_works", [True, False])
def test_after_ctrl_c_buffers_are_freed_only_if_the_core_stops(board, monkeypatch, abort_works):
    def interrupt(backend, seconds):
        patch.undo()
        raise KeyboardInterrupt

    loaded, write = load(), MMIO.write
    if not abort_works:
        abort = loaded.manifest.register("abort").offset
        monkeypatch.setattr(pynq, "_ABORT_SECONDS", 0.01)
        monkeypatch.setattr(MMIO, "write", lambda to, at, word: at == abort or write(to, at, word))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pynq.PynqBackend, "wait", interrupt)
        run(loaded, 40_000)
    assert len(board.memory) == (0 if abort_works else 2)


def test_a_host_script_runs_unchanged(board, monkeypatch):
    monkeypatch.setenv("CLWEAVE_DEVICE", "pynq:design.bit")
    context = cl.create_some_context()
    queue, program = cl.CommandQueue(context), cl.Program(context, SOURCE).build()
    result = np.zeros_like(BIAS)
    out, bias = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=a) for a in (result, BIAS))
    event = program.mix(queue, BIAS.shape, (4,), out, bias, -3, cl.LocalMemory(16), (5, 20), 1000)
    cl.enqueue_copy(queue, result, out)
    assert result.tolist() == RIGHT and event.cycles > BIAS.size
    with pytest.raises(cl.Error, match="export it again with --may-alias"):
        program.mix(queue, BIAS.shape, (4,), out, out, 0, cl.LocalMemory(16), (0, 0), 0).wait()
