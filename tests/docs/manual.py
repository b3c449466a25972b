"""Finds the blocks of the manual that can be run, and runs them.

A block marked `c NAME` is saved as that file. In a `console` block each `$ ` line is run, and the
lines after it must be among its output, in order; `...` stands for any text. A `python` block is
run after the page's earlier ones. Other blocks need what a test cannot have, such as a board.
"""

import re
import shlex
from pathlib import Path

from clweave.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    """The language, the rest of the opening line, and the text of each."""
    return re.findall(r"(?ms)^```(\w*) ?(.*?)\n(.*?)^```$", page.read_text(encoding="utf-8"))


def is_runnable(language, label):
    return language == "console" or (language == "python" and label != "fragment")


def run_page(page, capsys):
    """In the working folder, which gets the examples as a clone has them."""
    Path("examples").symlink_to(ROOT / "examples")
    names = {"__name__": "__main__"}
    for language, label, text in blocks(page):
        if language == "c" and label:
            Path(label).write_text(text)
        elif language == "console":
            for session in re.split(r"(?m)^\$ ", text)[1:]:
                run_command(*session.splitlines(), capsys=capsys)
        elif is_runnable(language, label):
            exec(compile(text, str(page), "exec"), names)


def run_command(command, *shown, capsys):
    program, *words = shlex.split(command, comments=True)
    assert program == "clweave", command
    capsys.readouterr()
    status = main(words)
    output = "".join(capsys.readouterr())
    assert status == any("error:" in line or "does not fit" in line for line in shown), output
    lines = iter(output.splitlines())
    for wanted in (line for line in shown if line != "..."):
        pattern = ".*".join(map(re.escape, wanted.split("...")))
        assert any(re.fullmatch(pattern, line) for line in lines), f"no {wanted!r} in:\n{output}"
