"""Groups of source nodes that spell out one operator, which compilers recognise and fuse."""

from msgspec import Struct, field

from npulens.sources.alignment.kinds import ARITHMETIC, FOLDABLE
from npulens.sources.alignment.wiring import Wiring

#: The node that gives a formula away, and the operator that the formula is.
_FORMULAS = {"Erf": "Gelu", "Tanh": "Gelu", "Sigmoid": "Silu", "HardSigmoid": "HardSwish", "Sqrt": "LayerNorm"}
_IN_FORMULA = ARITHMETIC | {"ReduceMean", "Cast", *_FORMULAS}
_IN_ATTENTION = FOLDABLE | {"Where"}
#: The longest formula, Gelu by tanh with its cube multiplied out, has 9 nodes. Casts may come on top.
_MAX_NODES = 14


class Idiom(Struct, frozen=True):
    kind: str
    nodes: tuple[int, ...]
    #: For attention, the nodes of q, k, v, qk, softmax and qkv. The first of each is its main node.
    parts: dict[str, tuple[int, ...]] = field(default_factory=dict)


def find_idioms(source: Wiring) -> dict[int, Idiom]:
    """By core: the one node of each that is charged."""
    found = {}
    for index, kind in enumerate(source.kinds):
        if kind == "Softmax" and (idiom := _attention(source, index)):
            found[index] = idiom
        elif kind in _FORMULAS and (nodes := _formula(source, index)):
            found[index] = Idiom(_FORMULAS[kind], nodes)
    return found


def _formula(source: Wiring, core: int) -> tuple[int, ...]:
    """Each scales a tensor by a function of itself: go down to that product, then up until one tensor is left."""
    path = _down(source, core, _IN_FORMULA)
    product = next((index for index in path if source.is_join(index)), None)
    if product is None or source.kinds[product] not in ("Mul", "Div"):
        return ()
    nodes, open_ends = {product}, set(source.reads[product])
    while len(nodes) <= _MAX_NODES:
        last = max(source.maker.get(name, -1) for name in open_ends)
        centres = source.kinds[core] == "Sqrt" and last >= 0 and _subtracts_mean(source, last)
        if len(open_ends) == 1 and not centres:
            # x * tanh(x) is no Gelu, which adds 1 to the tanh.
            return tuple(sorted(nodes)) if source.kinds[core] != "Tanh" or path[0] != product else ()
        if last < 0 or source.kinds[last] not in _IN_FORMULA:
            break
        nodes.add(last)
        open_ends = open_ends.difference(source.nodes[last].outputs).union(source.reads[last])
    return ()


def _subtracts_mean(source: Wiring, index: int) -> bool:
    return source.kinds[index] == "Sub" and any(source.kinds[each] == "ReduceMean" for each in source.before[index])


def _attention(source: Wiring, softmax: int) -> Idiom | None:
    scores = max((_up(source, name) for name in source.reads[softmax]), default=[])
    mixing = _down(source, softmax, _IN_ATTENTION)
    if not scores or not mixing:
        return None
    qk, qkv = scores[0], mixing[-1]
    if not all(source.kinds[each] == "MatMul" and len(source.reads[each]) == 2 for each in (qk, qkv)):
        return None
    parts = {"qk": tuple(scores), "softmax": (softmax,), "qkv": (qkv,)}
    nodes = {*scores, softmax, *mixing}
    for part, name in zip("qkv", (*source.reads[qk], source.reads[qkv][1]), strict=True):
        path = _up(source, name)
        if path and source.kinds[path[0]] == "MatMul" and not source.is_join(path[0]):
            parts[part] = (path[0], *(each for each in path[1:2] if source.kinds[each] == "Add"))
            nodes.update(path)
    return Idiom("Attention", tuple(sorted(nodes)), parts)


def _down(source: Wiring, index: int, through: frozenset[str]) -> list[int]:
    """The sole readers that follow a node, up to and with the first of another kind."""
    path: list[int] = []
    while len(source.after[index]) == 1 and len(path) < _MAX_NODES:
        index = source.after[index][0]
        path.append(index)
        if source.kinds[index] not in through:
            break
    return path


def _up(source: Wiring, tensor: str) -> list[int]:
    """The nodes that lead to a tensor by first inputs, in graph order, from the nearest that does not fold."""
    path: list[int] = []
    while tensor in source.maker and len(path) < _MAX_NODES:
        index = source.maker[tensor]
        path.append(index)
        if source.kinds[index] not in _IN_ATTENTION or not source.reads[index]:
            break
        # Where takes its condition first.
        tensor = source.reads[index][-1 if source.kinds[index] == "Where" else 0]
    return path[::-1]
