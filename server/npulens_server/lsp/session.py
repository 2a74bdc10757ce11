"""What one editor has open, and the snapshots that its requests are answered from."""

import os
from pathlib import Path

from msgspec import Struct

from npulens.model.settings import Settings
from npulens.model.view import FileView, RunView
from npulens.sources.annotation import Annotation, annotate
from npulens.sources.text import read_text
from npulens_server.daemon.protocol import Snapshot
from npulens_server.lsp.positions import path_of, uri_of


class _Shown(Struct, frozen=True):
    run: RunView
    file: FileView
    settings: Settings
    picked: float


class Session:
    """Files go by their real paths, since the editor and the trace may reach one through different links."""

    def __init__(self) -> None:
        self.snapshots: dict[str, Snapshot] = {}
        #: False while the user has the costs switched off.
        self.is_shown = True
        self._open: dict[str, tuple[str, str]] = {}
        self._shown: dict[str, _Shown] = {}
        self._annotations: dict[str, Annotation] = {}

    def replace_snapshots(self, snapshots: dict[str, Snapshot]) -> None:
        """Of the runs that touch a file, the one last picked is shown, or else the newest."""
        self.snapshots, self._annotations = snapshots, {}
        shown = [
            _Shown(run, file, snapshot.settings, snapshot.offers[run.path].picked)
            for snapshot in snapshots.values()
            for run in snapshot.runs
            for file in run.files
        ]
        # A script that names none of a run's nodes yet gives way to a run whose nodes it does name.
        shown.sort(key=lambda each: (bool(each.file.lines), each.picked, each.run.written))
        self._shown = {os.path.realpath(each.file.path): each for each in shown}

    def set_text(self, uri: str, text: str | None) -> None:
        """None: the editor has closed it."""
        if path := _real(uri):
            self._annotations.pop(path, None)
            self._open.pop(path, None)
            if text is not None:
                self._open[path] = (uri, text)

    def runs(self) -> list[RunView]:
        """Newest first."""
        runs = {run.path: run for snapshot in self.snapshots.values() for run in snapshot.runs}
        return sorted(runs.values(), key=lambda run: -run.written)

    def run_for(self, uri: str | None) -> RunView | None:
        """The run that is shown on a file, or else the newest."""
        annotation = self.annotation(uri) if uri else None
        return annotation.run if annotation else next(iter(self.runs()), None)

    def folder_of(self, run: RunView) -> str:
        return next(folder for folder, snapshot in self.snapshots.items() if run.path in snapshot.offers)

    def is_open(self, path: str) -> bool:
        return os.path.realpath(path) in self._open

    def shown_uris(self) -> list[str]:
        return [self.uri_for(path) for path in self._shown]

    def uri_for(self, path: str) -> str:
        """The editor's own spelling, where it has the file open."""
        real = os.path.realpath(path)
        if real in self._open:
            return self._open[real][0]
        return uri_of(self._shown[real].file.path if real in self._shown else path)

    def settings_for(self, uri: str) -> Settings:
        shown = self._shown.get(_real(uri) or "")
        return shown.settings if shown else Settings()

    def annotation(self, uri: str) -> Annotation | None:
        path = _real(uri)
        if path is None or path not in self._shown:
            return None
        if path not in self._annotations:
            shown = self._shown[path]
            self._annotations[path] = annotate(
                shown.run, shown.file, self.text_of(path), shown.settings.findings.per_file
            )
        return self._annotations[path]

    def visible(self, uri: str) -> Annotation | None:
        """What is to be drawn unasked."""
        return self.annotation(uri) if self.is_shown else None

    def annotations_of(self, run: RunView) -> list[Annotation]:
        """Its files, those that are open first, whether or not another run is shown on them."""
        most = self.snapshots[self.folder_of(run)].settings.findings.per_file
        found = []
        for file in sorted(run.files, key=lambda file: not self.is_open(file.path)):
            shown = self.annotation(self.uri_for(file.path))
            is_ours = shown is not None and shown.run.path == run.path
            found.append(shown if shown and is_ours else annotate(run, file, self.text_of(file.path), most))
        return found

    def text_of(self, path: str) -> str:
        real = os.path.realpath(path)
        try:
            return self._open[real][1] if real in self._open else read_text(Path(path))
        except OSError:
            return ""


def _real(uri: str) -> str | None:
    path = path_of(uri)
    return os.path.realpath(path) if path else None
