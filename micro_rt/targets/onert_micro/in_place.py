"""Which operators onert-micro runs in place, and the crash that follows when it should not have."""

from dataclasses import replace

from micro_rt.model.graph import ABSENT, Operator, Subgraph
from micro_rt.operators.node import Node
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
    return replace(entry, hazards=(*entry.hazards, _UNSUITABLE_BUFFER)) if name in _CANDIDATES else entry
