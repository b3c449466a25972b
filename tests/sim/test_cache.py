import os
import shutil
import subprocess
import sys

import pytest

from clweave.cli import main
from clweave.sim import holds
from clweave.sim.cache import cached, digest
from clweave.sim.errors import DeviceError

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


def let_go():
    """As the end of this process would."""
    while holds._held:
        os.close(holds._held.pop())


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
        lambda folder: (folder / "file").chmod(0o755),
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


@pytest.mark.parametrize("key", ["key", "other"])
def test_the_remains_of_a_killed_build_are_cleared(root, key):
    with start_builder() as builder:
        assert builder.stdout.readline() == "building\n"
        builder.kill()
    assert get("ours", key) == "ours"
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


def test_a_full_disk_is_named_and_leaves_nothing_behind(root):
    def overflow(folder):
        (folder / "file").symlink_to("/dev/full")
        (folder / "file").write_text("too much")

    with pytest.raises(DeviceError, match=r"No space left.*clweave cache clear"):
        cached("kind", ["key"], overflow)
    assert not list(root.rglob("*.partial"))
    assert get("whole") == "whole"


@pytest.mark.parametrize("ledger", ["kept", "damaged"])
def test_past_the_cap_the_entries_used_longest_ago_go(root, monkeypatch, ledger):
    monkeypatch.setenv("CLWEAVE_CACHE_MB", "1")
    folders = [entry("x" * 240_000, str(number)) for number in range(4)]
    for age, folder in enumerate(folders):
        os.utime(folder, (age, age))
    entry("", "0")
    let_go()
    if ledger == "damaged":
        (root / "v1/sizes").write_bytes(b"\xff")
    folders.append(entry("x" * 240_000, "new"))
    assert [folder.exists() for folder in folders] == [True, False, False, True, True]


def test_an_entry_stays_while_it_is_among_the_last_that_a_process_took(monkeypatch):
    monkeypatch.setenv("CLWEAVE_CACHE_MB", "1")
    monkeypatch.setattr(holds, "MOST_HELD", 3)
    folders = [entry("x" * 600_000, str(number)) for number in range(5)]
    assert [folder.exists() for folder in folders] == [False, False, True, True, True]


def test_clearing_spares_a_running_build_and_other_files(root, capsys):
    old = entry("old", "old")
    let_go()
    held = entry("held", "held")
    (theirs := root / "v1/kind/notes.txt").write_text("not ours")
    builder = start_builder()
    assert builder.stdout.readline() == "building\n"
    assert main(["cache", "clear"]) == 0
    assert builder.communicate("\n")[0] == "theirs\n"
    assert (old.exists(), held.exists(), theirs.exists()) == (False, True, True)
    assert "removed 1 entry" in capsys.readouterr().out
    assert main(["cache"]) == 0
    assert f"{root}: 2 entries, 0.0 MB of at most 4,096 MB" in capsys.readouterr().out
    assert main(["cache", "clear"]) == 0
    assert f"{root}: 0 entries" in capsys.readouterr().out
