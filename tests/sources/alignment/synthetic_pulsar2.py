"""SYNTHETIC: rewrites a graph the way that Pulsar2's logs and documents suggest. No real Pulsar2 graph is public.

It fuses, renames to `op_N:Type` with N in the string order of the old names, splits attention by head, drops Flatten,
renames every weight, and wraps the graph in quantise and dequantise. It notes what each new node was made from.
"""

import random
from collections import defaultdict
from dataclasses import dataclass

from msgspec.structs import replace

from npulens.model.network import Network, Node

HEADS = 2
AX_TYPES = {"LayerNormalization": "LayerNorm", "GlobalAveragePool": "GlobAvgPool", "Gemm": "FullyConnected"}
UNQUANTISED = {"Reshape", "Transpose", "Split", "MaxPool", "Pad", "Resize"}


@dataclass(frozen=True)
class Build:
    graph: Network
    #: By name, the source nodes of each operator. Glue has the node that it serves.
    origins: dict[str, set[int]]
    glue: set[str]

    def titles(self):
        """What a trace alone gives: names in order, with the type where the name holds one."""
        return Network(tuple(Node(node.name, node.name.partition(":")[2]) for node in self.graph.nodes))


def build(source, *, seed=0, numbers="sorted", rename_all=False):
    """`numbers` is sorted, shuffled or hex. Without `rename_all`, what is neither fused nor a Conv keeps its name."""
    dice = random.Random(seed)
    groups = _groups(source)
    number = _numbers(source, groups, numbers, dice)
    tensors = {source.inputs[0]: "quantised"}
    nodes = [Node("x_QuantizeLinear", "AxQuantizeLinear", source.inputs, ("quantised",))]
    restore = f"{source.outputs[0]}_DequantizeLinear"
    origins, glue, weights = {}, {"x_QuantizeLinear", restore}, {}
    for at, (op_type, members) in enumerate(groups):
        first, last = source.nodes[members[0]], source.nodes[members[-1]]
        made = {name for index in members for name in source.nodes[index].outputs}
        reads = dict.fromkeys(name for index in members for name in source.nodes[index].inputs if name not in made)
        weights |= {f"const.{name}": source.weights[name] for name in reads if name in source.weights}
        inputs = tuple(f"const.{name}" if name in source.weights else tensors[name] for name in reads if name)
        if op_type == "Flatten":
            tensors[last.outputs[0]] = inputs[0]
            continue
        if op_type == "Attention":
            nodes += _heads(source, members, f"op_{number[at]}:onnx.", inputs[0], origins, glue)
            tensors[last.outputs[0]] = nodes[-1].outputs[0]
            continue
        ax_type = ("Ax" if op_type in UNQUANTISED else "AxQuantized") + AX_TYPES.get(op_type, op_type)
        name, outputs = first.name, tuple(f"{each}_q" if each in source.outputs else each for each in last.outputs)
        if rename_all or first.doc or op_type in ("Conv", "Add"):
            name = f"op_{number[at]}:{'onnx.' + op_type if first.doc else ax_type}"
            outputs = tuple(f"{name}_out{port or ''}" for port in range(len(outputs)))
        tensors.update(zip(last.outputs, outputs, strict=True))
        nodes.append(Node(name, ax_type, inputs, outputs, output_shapes=last.output_shapes))
        origins[name] = set(members)
    nodes.append(Node(restore, "AxDequantizeLinear", (tensors[source.outputs[0]],), source.outputs))
    maker = next(node for node in nodes if tensors[source.outputs[0]] in node.outputs)
    origins[restore] = origins[maker.name]
    origins["x_QuantizeLinear"] = set().union(*(origins[node.name] for node in nodes if "quantised" in node.inputs))
    return Build(replace(source, nodes=_any_order(nodes, dice), weights=weights), origins, glue)


def _groups(source):
    """The type and the source nodes of each operator."""
    readers = defaultdict(set)
    for index, node in enumerate(source.nodes):
        for name in node.inputs:
            readers[name].add(index)
    groups, ending = {}, {}
    for index, node in enumerate(source.nodes):
        key, _, op_type = node.doc.partition(" ")
        if not node.doc:
            key, op_type = ending.get(node.inputs[0]), node.op_type
            folds_into = {"BatchNormalization": ["Conv"], "Relu": ["Conv", "Add"], "Clip": ["Conv"]}.get(op_type, [])
            if key is None or groups[key][0] not in folds_into or len(readers[node.inputs[0]]) > 1:
                key = index
        groups.setdefault(key, ("Attention" if op_type.endswith("_q") else op_type, []))[1].append(index)
        ending[node.outputs[0]] = key
    return list(groups.values())


def _numbers(source, groups, scheme, dice):
    order = sorted(range(len(groups)), key=lambda at: (groups[at][0], source.nodes[groups[at][1][0]].name))
    if scheme != "sorted":
        dice.shuffle(order)
    return {at: f"a{rank:07x}" if scheme == "hex" else rank for rank, at in enumerate(order, 1)}


def _heads(source, members, prefix, x, origins, glue):
    parts = defaultdict(set)
    for index in members:
        parts[source.nodes[index].doc.split()[1]].add(index)
    wiring = {
        "FullyConnected_q": (),
        "FullyConnected_k": (),
        "FullyConnected_v": (),
        "Transpose": ("FullyConnected_k",),
        "MatMul_qk": ("FullyConnected_q", "Transpose"),
        "Softmax": ("MatMul_qk",),
        "MatMul_qkv": ("Softmax", "FullyConnected_v"),
    }
    nodes = []
    for part, reads in wiring.items():
        for head in range(HEADS):
            name = f"{prefix}{part}_{head}"
            inputs = tuple(f"{prefix}{each}_{head}_out" for each in reads) or (x,)
            op_type = "AxTranspose" if part == "Transpose" else "AxQuantized" + part.split("_")[0]
            nodes.append(Node(name, op_type, inputs, (f"{name}_out",)))
            origins[name] = parts.get(part, parts["MatMul_qk"])
    joined = tuple(node.outputs[0] for node in nodes[-HEADS:])
    origins[f"{prefix}Concat"] = parts["MatMul_qkv"]
    glue.update(f"{prefix}{name}" for name in ("Concat", *(f"Transpose_{head}" for head in range(HEADS))))
    return [*nodes, Node(f"{prefix}Concat", "AxConcat", joined, (f"{prefix}Concat_out",))]


def _any_order(nodes, dice):
    """A random order in which the nodes can run, so that the file's order gives nothing away."""
    times = {}
    for node in nodes:
        times.update(dict.fromkeys(node.outputs, max(times.get(name, 0) for name in node.inputs) + dice.expovariate(1)))
    return tuple(sorted(nodes, key=lambda node: times[node.outputs[0]]))


def is_right(built, name, match, *, whole=True):
    """Unless `whole`, a match may leave out nodes that were fused into its main node."""
    origin = built.origins[name]
    if name in built.glue or match.glue:
        return match.glue == (name in built.glue) and match.main in origin
    return match.main in origin and (set(match.nodes) == origin if whole else set(match.nodes) <= origin)
