"""Looks at the same stretch of many lines or events at once, as the rows of a matrix."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from npulens.model.columns import Bools, Ints

Rows = NDArray[np.uint8]


def rows_at(data: bytes, begins: Ints, width: int) -> Rows:
    """A row holds zeros where it reaches past either end of `data`."""
    before, after = -int(begins.min(initial=0)), int(begins.max(initial=0)) + width - len(data)
    if before or after > 0:
        data, begins = b"".join((bytes(before), data, bytes(max(after, 0)))), begins + before
    windows: NDArray[np.void] = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
    return windows[begins].view(np.uint8).reshape(-1, width)


def begin_with(rows: Rows, text: bytes) -> Bools:
    """Of rows that are 8 bytes wide."""
    words = rows.view("<u8")[:, 0] & np.uint64((1 << 8 * len(text)) - 1)
    found: Bools = words == np.uint64(int.from_bytes(text, "little"))
    return found


def stands_at(data: bytes, begins: Ints, text: bytes) -> Bools:
    """`text` has at most 8 bytes."""
    return begin_with(rows_at(data, begins, 8), text)


def after_last(marks: Bools) -> Ints:
    """How many places of each row come after its last mark. 0 where it has none."""
    backwards: Ints = marks.ravel()[::-1].reshape(marks.shape).argmax(axis=1)
    return backwards[::-1]


def first_places(lengths: Ints, width: int) -> Rows:
    """Masks that keep so many bytes of each row."""
    return _masks(width).take(lengths, axis=0, mode="clip")


@cache
def _masks(width: int) -> Rows:
    return np.tri(width + 1, width, -1, np.uint8) * np.uint8(255)
