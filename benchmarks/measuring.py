"""The time and the memory of a whole process, with the processes that it starts."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

NPULENS = str(Path(sys.executable).with_name("npulens"))
SAMPLE_SECONDS = 0.02

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    mib: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mib:,.0f} MiB"


@dataclass(frozen=True)
class Result:
    work: str
    ours: object
    beside: object
    ratio: str


@dataclass(frozen=True)
class Bench:
    """What every benchmark is given."""

    data: Path
    scratch: Path
    repeats: int
    msopgen: list[str]
    msprof_analyze: list[str]

    def costs(self, *commands: Command, warm: int | None = None) -> list[Cost]:
        """The median time of each. They take turns, so that a slow minute of the machine falls on all alike.

        The command numbered `warm` keeps the cache of the one before it. Memory is taken in a turn of its own, since
        watching it takes a core.
        """
        *timed, watched = (
            [self._run(command, cold=at != warm, watched=turn == self.repeats) for at, command in enumerate(commands)]
            for turn in range(self.repeats + 1)
        )
        return [
            Cost(statistics.median(turn[at].seconds for turn in timed), each.mib) for at, each in enumerate(watched)
        ]

    def _run(self, command: Command, cold: bool, watched: bool) -> Cost:
        if cold:
            shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
        log, began, peak = self.scratch / "log.txt", time.perf_counter(), 0
        with log.open("wb") as errors:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors)
        while watched and process.poll() is None:
            peak = max(peak, memory_kib(process.pid))
            time.sleep(SAMPLE_SECONDS)
        if process.wait():
            sys.exit(f"{' '.join(map(str, command))} failed:\n{log.read_text()[-2000:]}")
        return Cost(time.perf_counter() - began, peak / 1024)


def against(work: str, ours: Cost, name: str, theirs: Cost) -> Result:
    ratio = f"{theirs.seconds / ours.seconds:.1f} times faster, {ours.mib / theirs.mib:.2f} of the memory"
    return Result(work, ours, f"{name}: {theirs}", ratio)


def family(pid: int) -> Iterator[int]:
    yield pid
    with suppress(OSError):
        for listed in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in listed.read_text().split():
                yield from family(int(child))


def memory_kib(pid: int) -> int:
    """The proportional set size, in which a page that forked processes share counts once."""
    total = 0
    for member in family(pid):
        with suppress(OSError, IndexError):
            total += int(Path(f"/proc/{member}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])
    return total


def processor_seconds(pid: int) -> float:
    fields = (Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split() for member in family(pid))
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")
