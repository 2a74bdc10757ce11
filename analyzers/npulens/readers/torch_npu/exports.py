"""Reads a profile from the better of its exports."""

from pathlib import Path

from npulens.model.problem import BadInput, problem_of
from npulens.model.run import Run
from npulens.model.structs import replace
from npulens.readers.framework.assemble import run_of
from npulens.readers.framework.profile import Profile
from npulens.readers.reader import Advance, Found, ReadOptions
from npulens.readers.torch_npu import KIND
from npulens.readers.torch_npu.database import read_database
from npulens.readers.torch_npu.layout import files_of, is_minimal
from npulens.readers.torch_npu.text import read_text_export


def load(found: Found, advance: Advance) -> Profile:
    """Where both were exported, the Db is read, which is faster. MindSpore's lacks the host's events."""
    path, files = Path(found.path), files_of(found)
    failures = []
    if files.database and not (files.trace and "mindspore" in files.database.name):
        try:
            return replace(read_database(path, files.database, advance), storage="db", minimal=is_minimal(files))
        except (BadInput, OSError) as error:
            if not files.trace and not files.table:
                raise
            failures.append(problem_of(files.database, error))
    profile = read_text_export(path, files.trace, files.table, advance)
    return replace(profile, storage="text", minimal=is_minimal(files), problems=(*failures, *profile.problems))


def read(found: Found, options: ReadOptions, advance: Advance) -> Run:
    return run_of(load(found, advance), KIND, options)
