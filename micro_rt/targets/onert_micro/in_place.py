"""Which operators onert-micro runs in place, and the crash that follows when it should not have."""

from dataclasses import replace

from micro_rt.model.graph import ABSENT, Operator, Subgraph
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import undefined_unless
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Support

_UNARY = ("ABS", "CEIL", "ELU", "EXP", "LOG", "LOGISTIC", "TANH", "RELU", "RELU6", "LEAKY_RELU", "ROUND", "ZEROS_LIKE")
_CANDIDATES = frozenset((*_UNARY, "RESHAPE", "EXPAND_DIMS", "ADD", "SUB", "MUL"))


def runs_in_place(graph: Subgraph, operator: Operator) -> bool:
    """Whether the output reuses the buffer of input 0 (``FindInplaceOpPass``).

    No input of such an operator is freed: a second one stays until the interpreter is reset. Every condition is tested
    once per input that is not constant, so an operator on constants alone always runs in place.
    """
    if operator.name not in _CANDIDATES or not operator.outputs:
        return False

    def is_private(index: int) -> bool:
        return len(graph.readers.get(index, ())) <= 1 and index not in graph.outputs

    output = graph.tensors[operator.outputs[0]]
    inputs = (graph.tensors[index] for index in operator.inputs if index != ABSENT)
    return all(
        x.is_constant or (is_private(x.index) and is_private(output.index) and x.rank == output.rank) for x in inputs
    )


def _shapes_are_stored(node: Node) -> None:
    """The search for in-place operators compares two ranks, once it has found both tensors to be used only once."""
    graph, y = node.subgraph, node.output

    def is_used_once(index: int) -> bool:
        return len(graph.readers.get(index, ())) + (index in graph.outputs) <= 1

    for x in (each for each in node.inputs if each and not each.is_constant):
        if not (is_used_once(x.index) and is_used_once(y.index)):
            return
        undefined_unless(
            x.has_shape and y.has_shape,
            "the file leaves out the empty shape of a scalar, and the import reads it through a null pointer. "
            "Give the scalar the shape [1]",
        )
        if x.rank != y.rank or y.index in graph.outputs:
            return


def _reuses_unsuitable_buffer(node: Node) -> bool:
    x = node.input()
    return (x.is_constant or x.nbytes < node.output.nbytes) and runs_in_place(node.subgraph, node.operator)


_UNSUITABLE_BUFFER = Hazard(
    id="Q15",
    name="in-place-overwrites-constant-or-smaller-input",
    condition="An operator runs in place, and its first input is a constant or the smaller side of a broadcast.",
    effect="The output overwrites the model or overruns the input's buffer, and the runtime crashes.",
    advice="Make the computed, larger tensor the first input, and fold operators whose inputs are all constant.",
    applies=_reuses_unsuitable_buffer,
    harm=Harm.UNDEFINED,
)


def with_in_place_hazard(name: str, entry: Support) -> Support:
    """Add the in-place hazard to an operator that can run in place."""
    if name not in _CANDIDATES:
        return entry
    return replace(entry, checks=(_shapes_are_stored, *entry.checks), hazards=(*entry.hazards, _UNSUITABLE_BUFFER))
