"""The sheets that have one row for each kernel, operator, API or collective."""

from npulens.model.paired import Row, Tally, paired
from npulens.model.structs import replace
from npulens.workbook.cells import shapes
from npulens.workbook.columns import SIDES, Columns, Record

TOTAL_US = "Total Duration(us)"
#: In place of a collective's name, on the rows of its tasks.
TASK_MARK = "|"


def read_kernels(columns: Columns) -> tuple[Row, ...]:
    return _rows(columns, "Kernel", TOTAL_US, "Calls", detail="Input Shape")


def read_kernel_types(columns: Columns) -> tuple[Row, ...]:
    return _rows(columns, "Kernel Type", TOTAL_US, "Calls", detail="Core Type")


def read_apis(columns: Columns) -> tuple[Row, ...]:
    return _rows(columns, "api name", "Total Duration(ms)", "Calls", 1000)


def read_operators(columns: Columns) -> tuple[Row, ...]:
    return _rows(columns, "Operator Name", "Device Duration(ms)", "Operator Number", 1000)


def read_memory(columns: Columns) -> tuple[Row, ...]:
    return _rows(columns, "Operator Name", "Allocated Memory(MB)", "Operator Number", 1 << 20)


def read_communication(columns: Columns) -> tuple[Row, ...]:
    """The two tasks on a row stand together by chance, so they are paired again by name."""
    columns.need(paired=("Communication OP Name", TOTAL_US))
    collectives: list[tuple[Row, list[dict[tuple[str, str], Tally]]]] = []
    tasks: list[dict[tuple[str, str], Tally]] = [{}, {}]
    tallies = columns.read(lambda record: [columns.tally(record, side, TOTAL_US, "Calls") for side in SIDES])
    for (_, record), sides in zip(columns.records, tallies, strict=True):
        names = [columns.text(record, "Communication OP Name", side) for side in SIDES]
        if TASK_MARK not in names:
            tasks = [{}, {}]
            if sides and any(names):
                collectives.append((Row(names[1] or names[0], sides[0], sides[1]), tasks))
        elif sides:
            for side in SIDES:
                if task := columns.text(record, "Task Name", side):
                    tasks[side][task, ""] = sides[side]
    return tuple(replace(row, children=paired(*its_tasks)) for row, its_tasks in collectives)


def _rows(columns: Columns, name: str, total: str, calls: str, scale: float = 1, detail: str = "") -> tuple[Row, ...]:
    columns.need(shared=(name,), paired=(total,))

    def parse(record: Record) -> Row | None:
        if (named := columns.cell(record, name)) is None:  # such as a sum that someone added below
            return None
        base, comparison = (columns.tally(record, side, total, calls, scale) for side in SIDES)
        return Row(str(named).strip(), base, comparison, shapes(columns.cell(record, detail)))

    return tuple(filter(None, columns.read(parse)))
