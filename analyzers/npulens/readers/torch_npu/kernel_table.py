"""`kernel_details.csv`: one row for each kernel that ran."""

import re
from decimal import Decimal
from pathlib import Path

from msgspec import Struct

from npulens.model.columns import NONE
from npulens.model.problem import Problem, problem
from npulens.readers.csv_table import Row, read_rows
from npulens.readers.framework.profile import Kernel
from npulens.readers.framework.trace_events import nanoseconds
from npulens.readers.torch_npu.kernels import kernel_of

NAME, START, DURATION = "Name", "Start Time(us)", "Duration(us)"
#: A spreadsheet keeps 15 digits, and microseconds since the epoch have 16 before the point.
SPREADSHEET_DIGITS = 15

_PLAIN = re.compile(r"\d{1,30}(\.\d{0,30})?([eE][-+]?\d{1,2})?")
_GROUPING = re.compile(r"[\s'’\"=]")


class KernelRow(Struct, frozen=True):
    start: int
    length: int
    kernel: Kernel
    device: str
    stream: str
    step: int


class KernelTable(Struct, frozen=True):
    rows: list[KernelRow]
    #: Says that the starts have lost digits, if they have.
    rounded: Problem | None


def read_kernel_table(path: Path, problems: list[Problem]) -> KernelTable:
    rows, bad, example = [], list[tuple[Row, str]](), ""
    for row in read_rows(path, NAME, START, DURATION, problems=problems):
        start, length = _time(row.text(START)), _time(row.text(DURATION))
        if NONE in (start, length):
            bad.append((row, START if start == NONE else DURATION))
            continue
        kernel = kernel_of(row.text(NAME), row.text("Type"), row.text("Accelerator Core"), row.text("Input Shapes"))
        step = _id(row.text("Step Id"))
        stream, device = _id(row.text("Stream ID")), _id(row.text("Device_id"))
        rows.append(KernelRow(start, length, kernel, device, stream, int(step) if step else NONE))
        example = example or row.text(START)
    for row, column in bad[:1]:
        value = row.text(column)[:40]
        problems.append(
            problem(path, "profile.bad-row", line=row.line, column=column, value=value, others=len(bad) - 1)
        )
    rounded = len(rows) > 1 and all(_has_lost_digits(row.start) for row in rows)
    return KernelTable(rows, problem(path, "profile.rounded-starts", value=example[:40]) if rounded else None)


def _time(cell: str) -> int:
    """No float on the way. The vendor writes decimals, so a single point or comma is the decimal mark."""
    if not _PLAIN.fullmatch(cell):
        cell = _GROUPING.sub("", cell)
        mark = max(".,", key=cell.rfind)
        mark = mark if cell.count(mark) == 1 else ""
        cell = "".join("." if letter == mark else letter for letter in cell if letter == mark or letter not in ".,")
    return nanoseconds(Decimal(cell)) if _PLAIN.fullmatch(cell) else NONE


def _id(cell: str) -> str:
    """pandas writes 2.0 in a column that also has gaps."""
    found = re.fullmatch(r"(\d{1,15})([.,]0*)?", cell)
    return found[1] if found else ""


def _has_lost_digits(start: int) -> bool:
    return start >= 1000 * 10**SPREADSHEET_DIGITS and start % 10_000 == 0
