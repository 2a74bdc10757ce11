"""Ties each wait to its set, and each instruction of a vector function to that function."""

import numpy as np

from npulens.model.columns import NONE, Ints, join, latest, members, no_ints, nth_with_nth
from npulens.model.run import RELEASE_TICKS, Cause, Links, Role, Run
from npulens.readers.ascend_sim import isa

#: The longest that a signal is taken to need between cores. No recording of both sides is public.
CROSS_CORE_TICKS = 512


def find_links(run: Run, operands: Ints, texts: list[str]) -> Links:
    flag_source, flag_target = _flags(run, operands, texts)
    remote_source, remote_target = _between_cores(run)
    causes = np.repeat(np.array([Cause.FLAG, Cause.REMOTE], np.int8), [len(flag_source), len(remote_source)])
    return Links(join([flag_source, remote_source]), join([flag_target, remote_target]), causes)


def enclosing_spans(run: Run) -> Ints:
    """Of the spans around an event, the one that ends first. Empty where the run has no spans."""
    is_span, events = run.events_with(Role.SPAN), run.events
    if not is_span.any():
        return no_ints()
    inner = np.array([isa.in_span(lane.name) for lane in run.lanes], bool)[run.event_lanes()]
    parent = np.full(len(events), NONE, np.int32)
    for part in run.core_slices():
        spans, inside = part.start + np.flatnonzero(is_span[part]), part.start + np.flatnonzero(inner[part])
        found = latest(spans, -events.end[spans], run.clock.rounding - events.end[inside])
        encloses = (found != NONE) & (events.start[found] <= events.start[inside])
        parent[inside[encloses]] = found[encloses]
    return parent


def _flags(run: Run, operands: Ints, texts: list[str]) -> tuple[Ints, Ints]:
    """Within a core, the n-th wait on a flag belongs to the n-th set."""
    sets, waits = np.flatnonzero(run.events_with(Role.SET)), np.flatnonzero(run.events_with(Role.WAIT))
    flags: dict[tuple[str, str, str], int] = {}
    flag = np.full(len(texts) + 1, NONE)
    for index in np.unique(operands[join([sets, waits])]).tolist():
        if index != NONE and (key := isa.flag_of(texts[index])):
            flag[index] = flags.setdefault(key, len(flags))
    sets, waits = sets[flag[operands[sets]] != NONE], waits[flag[operands[waits]] != NONE]
    set_channel, wait_channel = (
        run.site_cores()[run.events.site[each]].astype(np.int64) * len(flags) + flag[operands[each]]
        for each in (sets, waits)
    )
    paired = np.full(len(waits), NONE)
    source, target = nth_with_nth(set_channel, wait_channel)
    paired[target] = sets[source]

    # A log that lost its beginning throws that count off. A wait that ends right after a set is its own proof.
    end, tolerance = run.events.end, RELEASE_TICKS + run.clock.rounding
    blocked = end[waits] - run.events.start[waits] > tolerance
    doubtful = np.flatnonzero(blocked & ((paired == NONE) | (np.abs(end[waits] - end[paired]) > tolerance)))
    for wanted, positions in members(wait_channel[doubtful]).items():
        own, rows = sets[set_channel == wanted], doubtful[positions]
        found = latest(own, end[own], end[waits[rows]])
        proven = (found != NONE) & (end[waits[rows]] - end[found] <= tolerance)
        paired[rows[proven]] = found[proven]
    return paired[paired != NONE], waits[paired != NONE]


def _between_cores(run: Run) -> tuple[Ints, Ints]:
    """A wait for another core is tied to the last signal from one that came while it waited."""
    signals = np.flatnonzero(run.events_with(Role.REMOTE_SET))
    waits = np.flatnonzero(run.events_with(Role.REMOTE_WAIT))
    if not len(signals):
        return no_ints(), no_ints()
    core, events = run.of_events(run.site_cores()), run.events
    cluster = np.unique([name.partition(".")[0] for name in run.cores], return_inverse=True)[1]
    source = np.full(len(waits), NONE)
    for waiter in np.unique(core[waits]).tolist():
        others = signals[core[signals] != waiter]
        # The cube and vector cores of one cluster are partners, so their signals come first.
        for senders in (others[cluster[core[others]] == cluster[waiter]], others):
            open_waits = np.flatnonzero((core[waits] == waiter) & (source == NONE))
            began, ended = events.start[waits[open_waits]], events.end[waits[open_waits]]
            found = latest(senders, events.end[senders], ended - 1)
            fits = (found != NONE) & (events.end[found] >= np.maximum(began, ended - CROSS_CORE_TICKS))
            source[open_waits[fits]] = found[fits]
    return source[source != NONE], waits[source != NONE]
