"""Lays out a pipeline from top to bottom, with queues to the left and back edges to the right."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clweave.cli.report.model import LoopPart, Part, Pipeline, Queue, Stage, Track

_USUAL_WIDTH = 540
_LEAST_WIDTH = 250
_UNIT_WIDTH = 145
_TALL, _SHORT = 40, 24
_TRACK = 14
_TRACK_LABEL = 52
_ARROW = 20
_PAD = 8
_LANE = 20
_RETURN = 24
_QUEUE_HEIGHT = 60


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    part: Part


class Bar(NamedTuple):
    """A track that begins at `x` and `y`, to which `path` is relative."""

    x: float
    y: float
    length: float
    path: str
    track: Track


class Frame(NamedTuple):
    """Round a loop, or round units that work side by side."""

    x: float
    y: float
    width: float
    height: float
    kind: str


class Fifo(NamedTuple):
    """It stands upright, centred on `x` and `y`."""

    x: float
    y: float
    path: str
    queue: Queue


class Return(NamedTuple):
    """A loop's back edge, labelled at `x` and `y` with no more than `room` of text."""

    x: float
    y: float
    room: float
    path: str
    loop: LoopPart


@dataclass
class Picture:
    """Arrows and other paths are in SVG's notation."""

    width: float
    height: float = 0
    frames: list[Frame] = field(default_factory=list)
    arrows: list[str] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    bars: list[Bar] = field(default_factory=list)
    fifos: list[Fifo] = field(default_factory=list)
    returns: list[Return] = field(default_factory=list)

    @classmethod
    def of(cls, pipeline: Pipeline) -> Picture:
        picture = cls(max(_USUAL_WIDTH, _least_width(pipeline)))
        picture.height = picture._pipeline(pipeline, 0, 0, picture.width)[1]
        return picture

    def _pipeline(
        self, pipeline: Pipeline, x: float, y: float, width: float
    ) -> tuple[float, float]:
        """Returns the middle of its last cluster, and its bottom."""
        lanes = _lanes(pipeline.queues)
        left = x + _gutter(pipeline)
        width, middles = width - (left - x), []
        for stage in pipeline.stages:
            height = _TALL if stage.cluster.detail else _SHORT
            height += self._tracks(stage.cluster, left, y + height, width)
            self.boxes.append(Box(left, y, width, height, stage.cluster))
            middles.append(y + height / 2)
            y += height
            if stage is not pipeline.stages[-1]:
                y = self._units(stage, left, self._arrow(left + width / 2, y), width)
                y = self._arrow(left + width / 2, y)
        for queue, lane in zip(pipeline.queues, lanes, strict=True):
            top, bottom = middles[queue.source] + 6, middles[queue.sink] - 6
            at = left - _LANE * lane - _LANE * 0.9
            path = f"M{left:g} {top:g}H{at:g}V{bottom:g}H{left:g}"
            self.fifos.append(Fifo(at, min((top + bottom) / 2, top + _QUEUE_HEIGHT), path, queue))
        return middles[-1], y

    def _tracks(self, cluster: Part, x: float, y: float, width: float) -> int:
        """Returns their height."""
        length = width - _TRACK_LABEL - 10
        for row, track in enumerate(cluster.tracks):
            stage = length / cluster.stages
            path = "".join(
                f"M{run.start * stage:.1f} 0H{run.stop * stage:.1f}" for run in track.runs
            )
            middle = y + (row + 0.5) * _TRACK
            self.bars.append(Bar(x + _TRACK_LABEL, middle, length, path, track))
        return len(cluster.tracks) * _TRACK + _PAD * bool(cluster.tracks)

    def _arrow(self, x: float, y: float) -> float:
        self.arrows.append(f"M{x:g} {y:g}v{_ARROW}")
        return y + _ARROW

    def _units(self, stage: Stage, x: float, top: float, width: float) -> float:
        pad = _inset(stage)
        left, y, inner = x + pad, top + pad, width - 2 * pad
        rows = math.ceil(len(stage.units) / (inner // _UNIT_WIDTH))
        across = math.ceil(len(stage.units) / rows) if rows else 1
        for start in range(0, len(stage.units), across):
            row = stage.units[start : start + across]
            share = (inner + _PAD) / across
            for index, part in enumerate(row):
                self.boxes.append(Box(left + index * share, y, share - _PAD, _TALL, part))
            y += _TALL + _PAD
        for loop in stage.loops:
            y = self._loop(loop, left, y, inner) + _PAD
        bottom = max(y - _PAD, top) + pad
        if pad:
            self.frames.append(Frame(x, top, width, bottom - top, "beside"))
        return bottom

    def _loop(self, loop: LoopPart, x: float, top: float, width: float) -> float:
        left, y, inner = x + _PAD, top + _PAD, width - _PAD - _RETURN
        gutter = _gutter(loop.body)
        self.boxes.append(Box(left + gutter, y, inner - gutter, _TALL, loop.header))
        start = self._arrow(left + (inner + gutter) / 2, y + _TALL)
        last, bottom = self._pipeline(loop.body, left, start, inner)
        right, head = left + inner, y + _TALL / 2
        at = right + _RETURN * 0.6
        path = f"M{right:g} {last:g}H{at:g}V{head:g}H{right:g}"
        self.returns.append(Return(at, (head + last) / 2, last - head - _PAD, path, loop))
        self.frames.append(Frame(x, top, width, bottom + _PAD - top, "loop"))
        return bottom + _PAD


def _inset(stage: Stage) -> int:
    return _PAD if len(stage.units) + len(stage.loops) > 1 else 0


def _lanes(queues: Sequence[Queue]) -> list[int]:
    """Short queues lie nearest. Two share a lane only if they pass no unit together."""
    lanes: dict[int, int] = {}
    for index, queue in sorted(enumerate(queues), key=lambda pair: pair[1].sink - pair[1].source):
        taken = {
            lane
            for other, lane in lanes.items()
            if queues[other].source < queue.sink and queue.source < queues[other].sink
        }
        lanes[index] = min(set(range(len(taken) + 1)) - taken)
    return [lanes[index] for index in range(len(queues))]


def _gutter(pipeline: Pipeline) -> float:
    return _LANE * (max(_lanes(pipeline.queues)) + 1.4) if pipeline.queues else 0


def _least_width(pipeline: Pipeline) -> float:
    loops = (
        _least_width(loop.body) + _PAD + _RETURN + 2 * _inset(stage)
        for stage in pipeline.stages
        for loop in stage.loops
    )
    return _gutter(pipeline) + max(loops, default=_LEAST_WIDTH)
