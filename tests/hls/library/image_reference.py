"""Sections 8.2 and 8.3 of OpenCL 1.2 in NumPy, with filtering in double precision."""

import itertools

import numpy as np

from clweave.hls.images import KINDS

F = np.float32
SWIZZLES = {
    **{"R": "0zzo", "A": "zzz0", "RG": "01zo", "RA": "0zz1", "RGBA": "0123"},
    **{"BGRA": "2103", "ARGB": "1230", "INTENSITY": "0000", "LUMINANCE": "000o"},
}


def random_pixels(format, shape, rng):
    """`shape` starts with the width. Integers begin with their extremes."""
    size, dtype = (*shape[::-1], len(format.channels)), np.dtype(format.dtype)
    if dtype.kind == "f":
        return rng.uniform(-1, 1, size).astype(dtype)
    limits = np.iinfo(dtype)
    pixels = rng.integers(limits.min, limits.max, size, dtype, endpoint=True)
    pixels.flat[:4] = limits.min, limits.max, 0, limits.min + 1
    return pixels


def colours(format, pixels):
    values = pixels.astype(np.float64)
    if format.is_normalised:
        values = np.maximum(values / np.iinfo(pixels.dtype).max, -1)
    planes = {"z": np.zeros(values.shape[:-1]), "o": np.ones(values.shape[:-1])}
    planes |= {str(channel): values[..., channel] for channel in range(values.shape[-1])}
    return np.stack([planes[each] for each in SWIZZLES[format.order]], -1)


def stored(format, given):
    count, dtype = len(format.channels), np.dtype(format.dtype)
    values = given[..., [SWIZZLES[format.order].index(str(channel)) for channel in range(count)]]
    with np.errstate(all="ignore"):
        if dtype.kind == "f":
            return values.astype(dtype)
        limits = np.iinfo(dtype)
        if format.is_normalised:
            values = np.rint(np.nan_to_num(values * F(limits.max)))
        return values.astype(np.float64).clip(limits.min, limits.max).astype(dtype)


def sample(kind, format, pixels, sampling, at):
    """The colour for each row of float coordinates. CLK_ADDRESS_NONE clamps to the edge."""
    sizes, axes = pixels.shape[-2::-1], KINDS[kind].axes
    bordered = colours(format, np.pad(pixels, [(1, 1)] * len(sizes) + [(0, 0)]))
    taps = [
        _taps(at[:, axis], size, sampling)
        if axis < axes
        else [(np.rint(at[:, axis]).clip(0, size - 1), np.ones(len(at)))]
        for axis, size in enumerate(sizes)
    ]
    total = 0
    for corner in itertools.product(*taps):
        places = tuple(index.astype(int) + 1 for index, _ in reversed(corner))
        total += bordered[places] * np.prod([weight for _, weight in corner], 0)[:, None]
    return total


def _taps(s, size, sampling):
    mode = sampling.addressing
    if mode == "REPEAT":
        s = s - np.floor(s)
    elif mode == "MIRRORED_REPEAT":
        s = np.abs(s - F(2) * np.rint(F(0.5) * s))
    u = (s * F(size) if sampling.normalised else s).astype(np.float64)
    taps = [(np.floor(u), np.ones(len(u)))]
    if sampling.filter == "LINEAR":
        first = np.floor(u - 0.5)
        taps = [(first, 1 - (u - 0.5 - first)), (first + 1, u - 0.5 - first)]
    low, high = (-1, size) if mode == "CLAMP" else (0, size - 1)
    return [(i % size if mode == "REPEAT" else i.clip(low, high), weight) for i, weight in taps]
