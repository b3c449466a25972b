"""Shrinks a failing case while it fails in the same way.

It edits text and knows no types. A candidate that no longer compiles, or that `emu`'s checks find
illegal, fails in another way and is dropped, which costs little.
"""

import re
import time
from dataclasses import replace

from tests.fuzz.compare import compare


def reduce_case(case, verdict, seconds=600):
    """The smallest case that was found within `seconds`."""
    deadline, tried = time.monotonic() + seconds, set()
    while True:
        before = case
        for candidates in _launches, _options, _blocks, _lines, _expressions:
            # After a success the same position holds the next thing to try.
            position, choices = 0, list(candidates(case))
            while position < len(choices):
                if time.monotonic() > deadline:
                    return case
                text = str(choices[position])
                if text not in tried and _fails(choices[position], verdict):
                    case = choices[position]
                    choices = list(candidates(case))
                else:
                    position += 1
                tried.add(text)
        if case == before:
            return case


def _fails(case, verdict):
    return compare(case, (verdict.stage,)).kind == verdict.kind


def _launches(case):
    if len(case.runs) > 1:
        yield from (replace(case, runs=(run,)) for run in case.runs)


def _options(case):
    """Without `--may-alias`, a launch with one buffer for two arguments would be at fault."""
    aliased = any("@" in run.arguments for run in case.runs)
    for word in case.options.split():
        if not (aliased and word == "--may-alias"):
            yield replace(case, options=" ".join(w for w in case.options.split() if w != word))


def _blocks(case):
    """Without a block, or with only its contents."""
    lines, opened, spans = case.source.splitlines(keepends=True), [], []
    for number, line in enumerate(lines):
        closes, opens = line.lstrip().startswith("}"), line.rstrip().endswith("{")
        if opens and not closes:
            opened.append(number)
        elif closes and not opens and opened:
            spans.append((opened.pop(), number))
    for first, last in sorted(spans):
        start = first - lines[first - 1].lstrip().startswith("#pragma")
        for kept in [], lines[first + 1 : last]:
            yield replace(case, source="".join(lines[:start] + kept + lines[last + 1 :]))


def _lines(case):
    """From the end, so that a use goes before its declaration."""
    lines = case.source.splitlines(keepends=True)
    for number, line in reversed(list(enumerate(lines))):
        if line.count("{") == line.count("}"):
            yield replace(case, source="".join(lines[:number] + lines[number + 1 :]))


def _expressions(case):
    """A bracketed expression or call becomes a constant, or one that it holds."""
    source, opened, spans = case.source, [], []
    for match in re.finditer(r"\w*\(|\)", source):
        if match[0] == ")":
            spans.append((opened.pop(), match.end(), len(opened)))
        else:
            opened.append(match.start())
    casts = r"\((u?(char|short|int|long)|float|double|half|bool)\d*\)"
    spans = sorted(span for span in spans if not re.fullmatch(casts, source[span[0] : span[1]]))
    for start, end, depth in spans:
        inner = [source[a:b] for a, b, d in spans if start < a < end and d == depth + 1]
        for text in "(1)", *inner:
            if len(text) < end - start:
                yield replace(case, source=source[:start] + text + source[end:])
