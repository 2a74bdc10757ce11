"""Synthetic runs, ready to be shown."""

from msgspec.structs import replace

from npulens import project
from npulens.readers.reader import ReadOptions, unobserved
from npulens.reports.shown import Focus
from npulens_server.store.shown import shown_for
from tests.support.example import RUN, SOURCE, line_of, make_project, scale_add
from tests.support.simulator import simulate, write_profile

HOSTILE = '<img src=x onerror="document.title=1">\x1b[2J'


def shown_at(path):
    workspace = project.workspace_around(path, ())
    return shown_for(project.runs_at(path, workspace)[0], workspace, ReadOptions(), unobserved)


def example(folder, buffers=1, tiles=8, cores=1):
    make_project(folder, run=None)
    (folder / "npulens.toml").touch()
    write_profile(simulate({f"core{at}.veccore0": scale_add(buffers, tiles) for at in range(cores)}), folder / RUN)
    return shown_at(folder)


def totals_only(folder):
    example(folder)
    for trace in folder.rglob("trace.json"):
        trace.unlink()
    return shown_at(folder)


def focus_on(folder, words):
    return Focus(str(folder / SOURCE.name), line_of(words), line_of(words))


def renamed(shown, old, new):
    run = shown.costs.run
    codes = tuple(replace(code, name=new) if code.name == old else code for code in run.codes)
    return replace(shown, costs=replace(shown.costs, run=replace(run, codes=codes)))
