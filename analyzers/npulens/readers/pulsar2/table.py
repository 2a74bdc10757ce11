"""Reads op_profile.csv, which has a row for each slice of an operator but no start times."""

import re
from pathlib import Path

from msgspec import Struct

from npulens.model.problem import BadInput, problem
from npulens.readers.csv_table import read_rows

#: The table counts the load of a slice as the first, and its store as the second.
LOAD_TYPE, STORE_TYPE = "AxSlice", "assign"

#: A comma that cannot be one between thousands.
_DECIMAL_COMMA = re.compile(r".*,(?:[0-9]{1,2}|[0-9]{4,})")
_CYCLES = re.compile(r"[0-9]{1,12}(?:\.[0-9]*)?|[0-9]\.(?P<decimals>[0-9]{1,11})[eE]\+?(?P<exponent>[0-9]{1,2})")


class SliceRow(Struct, frozen=True):
    title: str
    type: str
    cycles: int


def read_table(path: Path) -> list[SliceRow]:
    # A row with no type is a sum that a spreadsheet has added.
    rows = [row for row in read_rows(path, "op", "type", "cycles") if row.text("op") and row.text("type")]
    if not rows:
        raise BadInput(problem(path, "pulsar2.no-rows"))
    # The cycle model gives fractions, so 1.760 is less than two unless the column shows that it uses commas for them.
    point = "," if any(_DECIMAL_COMMA.fullmatch(row.text("cycles")) for row in rows) else "."
    table = []
    for row in rows:
        cell = re.sub(r"[\s'’.]" if point == "," else r"[\s'’,]", "", row.text("cycles")).replace(point, ".")
        number = _CYCLES.fullmatch(cell)
        # A spreadsheet's 1.23E+07 has lost digits, and 5.0E+01 has not.
        if not number or int(number["exponent"] or 0) > len(number["decimals"] or ""):
            raise BadInput(problem(path, "pulsar2.bad-cycles", line=row.line, value=row.text("cycles")[:40]))
        table.append(SliceRow(row.text("op"), row.text("type"), round(float(cell))))
    return table
