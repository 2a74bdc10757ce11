"""Which events a line or a finding lights, and which stretch of the run shows them best."""

import numpy as np
from msgspec import Struct

from npulens.model.columns import Bools, Ints
from npulens.model.finding import Finding
from npulens.model.message import Message, say
from npulens.reports.chart import Chart
from npulens.reports.event_titles import are_tasks
from npulens.reports.shown import Focus, Shown

#: A view is about this many times as long as its main event, which then has room for its title.
WIDEST_VIEW = 8
#: The share of the view's length that is added on either side, to show what comes before and after.
MARGIN = 0.15
#: In ticks. A shorter view has no room for the events around.
SHORTEST_VIEW = 24


class Spot(Struct, frozen=True):
    #: The lit event that holds the run up longest or, where none does, the longest.
    event: int
    since: int
    until: int


def focused_codes(shown: Shown, focus: Focus) -> Bools:
    return np.array([any(map(focus.holds, places)) for places in shown.places], bool)


def codes_of_finding(shown: Shown, finding: Finding) -> Bools:
    named = np.array([code.id == finding.site for code in shown.costs.run.codes], bool)
    if named.any() or finding.place is None:
        return named
    own = np.array([places[:1] == (finding.place,) for places in shown.places], bool)
    return own if own.any() else focused_codes(shown, Focus(finding.place.path, *[finding.place.line] * 2))


def events_of(chart: Chart, codes: Bools) -> Bools:
    lit: Bools = codes[chart.run.sites.code][chart.run.events.site] & are_tasks(chart.run)
    return lit


def focus_words(shown: Shown, focus: Focus) -> Message:
    file = shown.name_of(focus.path)
    if focus.first == focus.last:
        return say("timeline.line", file=file, line=focus.first)
    return say("timeline.lines", file=file, first=focus.first, last=focus.last)


def spot_of(chart: Chart, lit: Bools) -> Spot | None:
    """All the lit events of one core or, where they would be too small to see, those around the main one."""
    events = np.flatnonzero(lit)
    if not len(events):
        return None
    weight = chart.wall[events] if chart.wall[events].any() else chart.end[events] - chart.start[events]
    main = int(events[weight.argmax()])
    of_core = np.array([lane.core == chart.core_of(main) for lane in chart.run.lanes], bool)
    events = events[of_core[chart.lane[events]]]
    since, until = int(chart.start[events].min()), int(chart.end[events].max())

    widest = WIDEST_VIEW * max(int(chart.end[main] - chart.start[main]), 1)
    if until - since > widest and not (chart.run.operators and _is_compact(chart, events, until - since)):
        near = _kin(chart, events, main)
        # A view that would pass one end of the lit events is moved, not cut.
        left = max(min(int(chart.start[main] + chart.end[main] - widest) // 2, until - widest), since)
        since, until = min(left, int(chart.start[near].min())), max(left + widest, int(chart.end[near].max()))
    margin = max(round((until - since) * MARGIN), (SHORTEST_VIEW - (until - since) + 1) // 2)
    return Spot(main, max(since - margin, 0), min(until + margin, chart.elapsed))


def _is_compact(chart: Chart, events: Ints, length: int) -> bool:
    """The operators of one line that follow each other are shown together. Those of a layer that recurs are not."""
    return 2 * int((chart.end[events] - chart.start[events]).sum()) >= length


def _kin(chart: Chart, events: Ints, main: int) -> Ints:
    """What must be seen with an event: the other tasks of its operator, or the turns of its loop on either side."""
    sites: Ints = chart.run.events.site[events]
    if chart.run.operators:
        return np.compress(chart.run.sites.code[sites] == chart.code_of(main), events)
    repeats = np.compress(sites == chart.run.events.site[main], events)
    at = int(np.searchsorted(repeats, main))
    return repeats[max(at - 1, 0) : at + 2]
