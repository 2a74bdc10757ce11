"""Busy time: each moment in which a unit worked, given to exactly one event."""

from itertools import pairwise

import numpy as np

from npulens.model.columns import BLOCK_ROWS, Ints, first_in_group, join, members, running_argmax
from npulens.model.run import Role, Run

_Pieces = tuple[Ints, Ints, Ints]


def busy_by_event(run: Run) -> Ints:
    start, end = run.events.start, run.events.end
    working, control = run.events_with(Role.WORK, Role.TRANSFER), run.events_with(Role.CONTROL)
    # A span stands for its work only where nothing was recorded inside it.
    spans = run.events_with(Role.SPAN)
    spans[run.events.parent[run.events.parent >= 0]] = False
    working |= spans
    busy = np.zeros(len(run.events), np.int64)
    for lane in members(run.event_lanes()).values():
        work, controls = lane[working[lane]], lane[control[lane]]
        busy[work] = _shares(start[work], end[work])
        if len(controls):
            _, work_begin, work_end = share_out(start[work], end[work])
            owner, begin, finish = share_out(start[controls], end[controls])
            np.add.at(busy, controls[owner], finish - begin - covered(work_begin, work_end, begin, finish))
    return busy


def share_out(start: Ints, end: Ints) -> tuple[Ints, Ints, Ints]:
    """Cuts the union of intervals into sorted, disjoint pieces: (index of the owner, begin, end).

    A moment goes to the interval that ends next or, if that has not begun, to the oldest one under
    way. On a lane that ends in order this is `end - max(start, previous end)`.
    """
    pieces = [_in_order(part.start, *_pieces(start[part], end[part])) for part in _apart(start, end)]
    owner, begin, finish = (join([each[column] for each in pieces]) for column in range(3))
    return owner, begin, finish


def _in_order(first: int, older: _Pieces, own: _Pieces) -> _Pieces:
    order = np.argsort(np.concatenate([older[1], own[1]]), kind="stable")
    owner, begin, finish = (np.concatenate(both)[order] for both in zip(older, own, strict=True))
    return first + owner, begin, finish


def _shares(start: Ints, end: Ints) -> Ints:
    ticks = np.zeros(len(start), np.int64)
    for part in _apart(start, end):
        for owner, begin, finish in _pieces(start[part], end[part]):
            np.add.at(ticks[part], owner, finish - begin)
    return ticks


def _apart(start: Ints, end: Ints) -> list[slice]:
    """Blocks of intervals that overlap none of another block, so that the working columns can be short."""
    if len(start) <= BLOCK_ROWS:
        return [slice(0, len(start))]
    ended = np.maximum.accumulate(end[:-1])
    quiet = 1 + np.flatnonzero(ended <= np.minimum.accumulate(start[:0:-1])[::-1])
    cuts = quiet[first_in_group(quiet // BLOCK_ROWS)].tolist()
    return [slice(first, stop) for first, stop in pairwise([0, *cuts, len(start)])]


def _pieces(start: Ints, end: Ints) -> tuple[_Pieces, _Pieces]:
    """Between each end and the next: the piece of an older interval, and that of the one that ends."""
    order = np.argsort(end, kind="stable")
    start, end = start[order], end[order]
    previous_end = np.concatenate([[start.min(initial=0)], end[:-1]])[: len(end)]
    own_begin = np.maximum(start, previous_end)
    oldest = (len(start) - 1 - running_argmax(-start[::-1]))[::-1]
    begin = np.maximum(start[oldest], previous_end)
    older, own = np.flatnonzero(own_begin > begin), np.flatnonzero(end > own_begin)
    return (order[oldest[older]], begin[older], own_begin[older]), (order[own], own_begin[own], end[own])


def covered(piece_begin: Ints, piece_end: Ints, begin: Ints, end: Ints) -> Ints:
    """How much of each interval lies inside the sorted, disjoint pieces."""
    if not len(piece_begin):
        return np.zeros(len(begin), np.int64)
    through = np.cumsum(piece_end - piece_begin)

    def before(time: Ints) -> Ints:
        piece = np.searchsorted(piece_begin, time, side="right") - 1
        return np.where(piece < 0, 0, through[piece] - np.maximum(piece_end[piece] - time, 0))

    return before(end) - before(begin)
