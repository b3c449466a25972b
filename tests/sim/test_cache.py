import os
import shutil
import subprocess
import sys

import pytest

from clweave.sim.cache import cached, digest

BUILDER = """
import sys
from clweave.sim.cache import cached

def build(folder):
    (folder / "file").write_text("theirs")
    print("building", flush=True)
    sys.stdin.readline()

print("asking", flush=True)
print((cached("kind", ["key"], build) / "file").read_text())
"""


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("CLWEAVE_CACHE", str(tmp_path / "a cache"))
    return tmp_path / "a cache"


def entry(text, key="key"):
    return cached("kind", [key], lambda folder: (folder / "file").write_text(text))


def get(text, key="key"):
    return (entry(text, key) / "file").read_text()


def start_builder():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", BUILDER], text=True, **pipes)
    assert process.stdout.readline() == "asking\n"
    return process


def test_an_entry_is_built_once_for_each_key():
    assert [get("first"), get("second"), get("third", "other")] == ["first", "first", "third"]


def test_the_parts_of_a_key_do_not_run_together():
    assert digest(["ab", "c"]) != digest(["a", "bc"])


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "file").write_text("f1rst"),
        lambda folder: (folder / "file").unlink(),
        lambda folder: (folder / "index.json").write_bytes(b"\xff{"),
        lambda folder: (folder / "index.json").unlink(),
        lambda folder: shutil.rmtree(folder) or folder.write_text("not a folder"),
    ],
)
def test_a_damaged_entry_is_built_again(damage):
    damage(entry("first"))
    assert get("second") == "second"


def test_ctrl_c_leaves_nothing_behind(root):
    def interrupted(folder):
        (folder / "file").write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("kind", ["key"], interrupted)
    assert not list(root.rglob("file"))
    assert get("whole") == "whole"


def test_the_remains_of_a_killed_build_are_cleared(root):
    with start_builder() as builder:
        assert builder.stdout.readline() == "building\n"
        builder.kill()
    assert get("ours") == "ours"
    assert len(list(root.rglob("file"))) == 1


def test_a_second_process_waits_for_the_first():
    first = start_builder()
    assert first.stdout.readline() == "building\n"
    second = start_builder()
    assert [process.communicate("\n")[0] for process in (first, second)] == ["theirs\n"] * 2


def test_an_unusable_folder_costs_only_a_warning(root):
    root.write_text("a file is in the way")
    with pytest.warns(UserWarning, match="set CLWEAVE_CACHE"):
        assert [get("first"), get("second")] == ["first", "first"]


def test_only_long_unused_entries_are_removed():
    old, used = entry("old", "old"), entry("used", "used")
    for folder in (old, used):
        os.utime(folder, (0, 0))
    entry("used", "used")
    entry("new", "new")
    assert (old.exists(), used.exists()) == (False, True)
