"""Where each instruction or operator stands in the user's files."""

from msgspec import Struct

from npulens.model.finding import Place
from npulens.model.graph_view import GraphView
from npulens.model.message import Message
from npulens.model.problem import Problem
from npulens.model.view import FileView


class Placement(Struct, frozen=True):
    #: Their `lines` are empty, unless the producer's own totals are all that there is.
    files: tuple[FileView, ...]
    #: For each of the run's codes, its places, innermost first.
    places: tuple[tuple[Place, ...], ...]
    problems: tuple[Problem, ...] = ()
    notes: tuple[Message, ...] = ()
    looked_for: tuple[str, ...] = ()
    #: Where the run is of a neural network. Then the files come with their lines.
    graph: GraphView | None = None

    def place_of(self, code: int) -> Place | None:
        return next(iter(self.places[code]), None)
