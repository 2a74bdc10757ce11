"""When the device had nothing to do, and what the host was doing then."""

import numpy as np
from msgspec import Struct

from npulens.model.columns import NONE, Ints, join, members, total_by
from npulens.model.intervals import owner_at, union
from npulens.readers.framework.profile import Profile


class Waiting(Struct, frozen=True):
    #: The tasks that were launched only after the device had run out of work.
    late: Ints
    #: The idle time before those, for each of the host's pieces, and the part of it when no piece was under way.
    by_piece: Ints
    unrecorded: int
    #: The idle time before the other tasks: those that were queued in time, and those whose launch is not known.
    queued: int
    unknown: int


def waiting_of(profile: Profile) -> Waiting:
    """A gap is charged to the thread that ended it. While that one does nothing, it waits for the busiest other."""
    tasks, pieces, (first, last) = profile.tasks, profile.pieces, profile.span()
    begin, end = union(tasks.start.clip(first, last), tasks.end.clip(first, last))
    since, until = end[:-1], begin[1:]
    following = np.searchsorted(tasks.start, until)
    launched, length = tasks.launched[following], until - since
    late = launched > since

    by_piece, of_thread = np.zeros(len(pieces.start), np.int64), members(pieces.thread)
    busy = total_by(pieces.thread, pieces.end - pieces.start, len(profile.threads))
    launching = sorted(of_thread.keys() & set(tasks.thread.tolist()), key=lambda thread: -busy[thread])
    times = np.unique(join([since[late], until[late], pieces.start, pieces.end]))
    waited_for = owner_at(following[late], since[late], until[late], times[:-1])
    idle = waited_for != NONE
    start, ticks, launcher = times[:-1][idle], np.diff(times)[idle], tasks.thread[waited_for[idle]]
    piece = np.full(len(start), NONE)
    for thread in launching:
        rows = of_thread[thread]
        found = owner_at(rows, pieces.start[rows], pieces.end[rows], start)
        piece = np.where((found != NONE) & ((piece == NONE) | (launcher == thread)), found, piece)
    np.add.at(by_piece, piece[piece != NONE], ticks[piece != NONE])
    return Waiting(
        following[late],
        by_piece,
        int(ticks[piece == NONE].sum()),
        int(length[~late & (launched != NONE)].sum()),
        int(length[launched == NONE].sum()),
    )
