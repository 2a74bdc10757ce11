"""Sets a run beside its pinned baseline, or else beside the run before it."""

from npulens.changes.baseline import BASELINE_FILE, read_baseline
from npulens.changes.difference import difference
from npulens.changes.recording import record_of
from npulens.model.problem import BadInput
from npulens.model.structs import replace
from npulens.model.view import RunView
from npulens.readers.discovery import Candidate, is_unchanged
from npulens.sources.workspace import Workspace
from npulens_server.store.history import remember


def with_change(view: RunView, candidate: Candidate, workspace: Workspace) -> RunView:
    if view.is_comparison:
        return view
    record, pinned = record_of(view), None
    # A run that is cut off, or still being written, would pass for a fast one. One that was replaced during the read
    # may be half of each.
    previous = remember(candidate, record) if view.complete and is_unchanged(candidate.found) else None
    try:
        pinned = read_baseline(workspace.folder / BASELINE_FILE).of(record.series, record.core)
    except BadInput as error:
        view = replace(view, problems=(*view.problems, error.problem))
    earlier, noise = pinned or previous, workspace.settings.changes.noise
    change = difference(earlier, record, "baseline" if pinned else "previous", noise) if earlier else None
    return replace(view, change=change)
