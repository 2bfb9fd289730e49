"""CIRCULAR_BUFFER, which also gives a streaming model its stride in time."""

from dataclasses import replace

from micro_kernels.operators.circular_buffer import circular_buffer
from micro_rt.model.custom_options import options_by_position
from micro_rt.model.graph import Operator
from micro_rt.operators.call import Call, state
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if

_UNSTRIDED_SLOTS = (5, 13, 25)
_UNSTRIDED_IF_FIFTH = (2, 96)


def configure_circular_buffer(node: Node) -> Call:
    """Only an output that is a variable tensor keeps its older slots."""
    y, period = node.subgraph.tensors[node.operator.outputs[0]], _period(node)
    modelled_only_if(period == 1 or node.subgraph_index == 0, "it ends invocations early from inside a subgraph")
    history = state(y) if y.is_variable else None
    call = node.call(
        circular_buffer, None, node.input(), history, keeps_state=period > 1, leaves_unwritten=not y.is_variable
    )
    return replace(call, period=period)


def _cycles_max(operator: Operator) -> int:
    """The first option, whatever its name is."""
    values = options_by_position(operator.custom_options or b"")
    modelled_only_if(values or not operator.custom_options, "its options hold no cycles_max")
    return values[0] if values else 0


def _period(node: Node) -> int:
    """Without a positive option, upstream recognises the layers of two old models by their shapes."""
    if (cycles := _cycles_max(node.operator)) > 0:
        return cycles
    if node.output.shape[2:] != _UNSTRIDED_IF_FIFTH or node.output.shape[1] in _UNSTRIDED_SLOTS:
        return 1 if node.output.shape[1] in _UNSTRIDED_SLOTS else 2
    periods, count = {}, 0
    for graph in node.model.subgraphs:
        for operator in (each for each in graph.operators if each.key == node.name and _cycles_max(each) <= 0):
            shape, count = graph.tensors[operator.outputs[0]].shape, count + 1
            is_unstrided = shape[1] in _UNSTRIDED_SLOTS or (count == 5 and shape[2:] == _UNSTRIDED_IF_FIFTH)
            periods[operator], count = (1, 0) if is_unstrided else (2, count)
    modelled_only_if(count == 0, "its period depends on the models that the firmware loaded before. Set cycles_max")
    return periods[node.operator]
