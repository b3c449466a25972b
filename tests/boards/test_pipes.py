from pathlib import Path

import numpy as np
import pytest

import clweave.host as cl
from clweave.cli import main
from tests.boards.rigs import SAXPY, Rig

JOINED = """#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int link;
kernel void send(global int *x) { write_channel_intel(link, x[0]); }
kernel void take(global int *x) { x[0] = read_channel_intel(link); }
"""
REFUSAL = r"kernel 'send' uses the channel 'link', and .* does not support pipes or channels"


@pytest.mark.parametrize(
    "line", ["fit", "build -o out", "export -o out", "explore --kernel send --global 1 x=1 -o out"]
)
def test_commands_refuse_channels(line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("k.cl").write_text(JOINED)
    command, *rest = line.split()
    assert main([command, "k.cl", "--board=ulx3s-85f", *rest]) == 1
    said = capsys.readouterr().err
    assert said.startswith("k.cl:3:") and f"`clweave {command}` does not support pipes" in said
    assert not Path("out").exists()


@pytest.mark.parametrize("device", ["twin:icebreaker", "icebreaker:{}/port", "pynq:{}/design.bit"])
def test_devices_refuse_channels(device, tmp_path):
    with pytest.raises(cl.Error, match=rf":3:\d+: error: {REFUSAL}"):
        rig = Rig(device.format(tmp_path), JOINED)
        rig.program.send(rig.queue, (1,), None, rig.buffer(np.zeros(1, np.int32))).wait()


@pytest.mark.conformance
def test_a_twin_holds_the_other_kernels_of_such_a_program():
    Rig("twin:icebreaker", JOINED + SAXPY).check_saxpy(8)
