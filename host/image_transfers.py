"""Commands that copy, fill and map images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clweave.host import transfers
from clweave.host.buffer import Buffer
from clweave.host.commands import Command
from clweave.host.constants import command_type, status_code
from clweave.host.errors import LogicError, RuntimeError
from clweave.host.events import Event, WaitList
from clweave.host.images import Image
from clweave.host.maps import MemoryMap, check_map, map_claim
from clweave.host.memory import Span
from clweave.host.queue import CommandQueue, do_nothing
from clweave.host.rectangles import Rectangle

_COPY = "enqueue_copy"


def copy_image(
    queue: CommandQueue,
    dest: Any,
    src: Any,
    given: dict[str, Any],
    wait_for: WaitList,
    is_blocking: bool,
) -> Event:
    """`enqueue_copy` with an image on either side. `given` are its other keywords."""
    writes = isinstance(dest, Image)
    image, other = (dest, src) if writes else (src, dest)
    if isinstance(other, Image):
        _require(given, "between images", "src_origin", "dest_origin", "region")
        return _copy_between(queue, dest, src, given, wait_for)
    if isinstance(other, Buffer):
        _require(given, "between an image and a buffer", "offset", "origin", "region")
        return _copy_with_buffer(queue, image, other, writes, given, wait_for)
    pitches = given.pop("pitches", None)
    _require(given, "between an image and the host", "origin", "region")
    box = image.layout.box(_COPY, given["origin"], given["region"])
    outside = image.layout.outside(_COPY, box, pitches)
    kind = command_type.WRITE_IMAGE if writes else command_type.READ_IMAGE
    event = transfers.copy_with_host(queue, kind, image.pixels, box, other, outside, wait_for)
    return event.wait() if is_blocking else event


def enqueue_fill_image(
    queue: CommandQueue,
    mem: Image,
    color: Any,
    origin: Sequence[int],
    region: Sequence[int],
    wait_for: WaitList = None,
) -> Event:
    """`color` is red, green, blue and alpha, as a kernel would write them."""
    routine = "enqueue_fill_image"
    box, target = _locate(routine, queue, mem, origin, region)
    row = np.tile(mem.layout.encode(routine, color), box.width // mem.element_size)

    def fill(command: Command) -> None:
        with target.held() as data:
            box.view(data)[:] = row

    claims = [target.claim(writes=True)]
    return queue.submit(routine, command_type.FILL_IMAGE, fill, wait_for, claims)


def enqueue_map_image(
    queue: CommandQueue,
    img: Image,
    flags: int,
    origin: Sequence[int],
    region: Sequence[int],
    shape: int | Sequence[int],
    dtype: DTypeLike,
    order: Literal["C", "F"] = "C",
    strides: Sequence[int] | None = None,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> tuple[NDArray[Any], Event, int, int]:
    """An array from the region's first pixel on, the event, and the row and slice pitches."""
    routine = "enqueue_map_image"
    box, _ = _locate(routine, queue, img, origin, region)
    span = check_map(routine, queue, img.pixels, flags, box.offset, box.size)
    if np.dtype(dtype).hasobject:
        raise TypeError("an image cannot be mapped as Python objects")
    contents = img.pixels.span(routine, queue.context).data
    view: NDArray[Any] = np.ndarray(shape, dtype, contents, box.offset, strides, order)
    claims = [map_claim(span, flags)]
    event = queue.submit(routine, command_type.MAP_IMAGE, do_nothing, wait_for, claims)
    if is_blocking:
        event.wait()
    array = np.asarray(MemoryMap(queue, img.pixels, view))
    return array, event, img.row_pitch, img.slice_pitch


def _copy_between(
    queue: CommandQueue, dest: Image, src: Image, given: dict[str, Any], wait_for: WaitList
) -> Event:
    if dest.layout.format != src.layout.format:
        what = f"the source is {src.layout.format}, but the destination {dest.layout.format}"
        raise RuntimeError(_COPY, status_code.IMAGE_FORMAT_MISMATCH, what)
    to_box, target = _locate(_COPY, queue, dest, given["dest_origin"], given["region"])
    from_box, source = _locate(_COPY, queue, src, given["src_origin"], given["region"])
    kind = command_type.COPY_IMAGE
    return transfers.copy_spans(queue, kind, target, source, wait_for, to_box.view, from_box.view)


def _copy_with_buffer(
    queue: CommandQueue,
    image: Image,
    buffer: Buffer,
    writes: bool,
    given: dict[str, Any],
    wait_for: WaitList,
) -> Event:
    box, pixels = _locate(_COPY, queue, image, given["origin"], given["region"])
    packed = image.layout.outside(_COPY, box, None)
    span = buffer.region(_COPY, queue.context, given["offset"], packed.size)
    if writes:
        kind = command_type.COPY_BUFFER_TO_IMAGE
        return transfers.copy_spans(queue, kind, pixels, span, wait_for, box.view, packed.view)
    kind = command_type.COPY_IMAGE_TO_BUFFER
    return transfers.copy_spans(queue, kind, span, pixels, wait_for, packed.view, box.view)


def _locate(
    routine: str, queue: CommandQueue, image: Image, origin: Sequence[int], region: Sequence[int]
) -> tuple[Rectangle, Span]:
    CommandQueue.require(routine, queue)
    if not isinstance(image, Image):
        what = f"expected an Image, not {type(image).__name__}"
        raise LogicError(routine, status_code.INVALID_MEM_OBJECT, what)
    whole = image.pixels.span(routine, queue.context, "the image")
    box = image.layout.box(routine, origin, region)
    return box, whole.part(box.offset, box.size)


def _require(given: dict[str, Any], sides: str, *names: str) -> None:
    if set(given) != set(names):
        found = ", ".join(given) or "none of them"
        raise TypeError(f"a copy {sides} takes {', '.join(names)}, not {found}")
