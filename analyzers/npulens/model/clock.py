"""What a tick means."""

from typing import Literal

from msgspec import Struct

from npulens.model.message import Message, say


class Clock(Struct, frozen=True):
    unit: Literal["cycles", "us"]
    times: Literal["simulated", "estimated", "measured"]
    ticks_per_unit: int = 1
    mhz: float | None = None
    mhz_source: str | None = None
    #: How many ticks a recorded time may be off, where the producer rounded it.
    rounding: int = 0

    def in_units(self, ticks: int) -> int | float:
        return int(ticks) if self.ticks_per_unit == 1 else int(ticks) / self.ticks_per_unit

    def amount(self, ticks: int) -> Message:
        """A time in words: "1,880 cycles"."""
        return say(f"unit.{self.unit}", n=self.in_units(ticks))

    def short(self, ticks: int) -> Message:
        """A time where space is tight: "1,880 cy"."""
        return say(f"unit.{self.unit}-short", n=self.in_units(ticks))
