"""How much a run computed and moved, as far as its files tell."""

from typing import Literal

from msgspec import Struct

#: matrix and vector count operations. load and store count bytes, from and to the memory outside the cores.
Unit = Literal["matrix", "vector", "load", "store"]
COMPUTING_UNITS: tuple[Unit, ...] = ("matrix", "vector")
MOVING_UNITS: tuple[Unit, ...] = ("load", "store")


class Count(Struct, frozen=True):
    site: int
    unit: Unit
    #: The data type of operations, such as fp16. Empty for bytes, and where it is not known.
    type: str
    amount: int
    #: False where the site did more of this than could be counted.
    whole: bool = True


class Work(Struct, frozen=True):
    #: None where nothing was counted. A neural network's are worked out later, from its shapes.
    counts: tuple[Count, ...] | None = None
    chip: str | None = None
    #: Where the files name no chip: the family of chips that their form points to.
    family: str | None = None
    #: How many times the model's inputs go through in one run, where the compiler built it for several.
    batch: int | None = None
