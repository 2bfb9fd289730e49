"""Cures that lie in how a model is converted, for an operator that gives no value on any kind of runtime."""

from functools import lru_cache

from micro_rt.model.graph import ABSENT, Subgraph
from micro_rt.operators.node import Node
from micro_rt.operators.rearranging import lacks_batches

FIXED_BATCH = "Convert the model with a fixed batch size of 1, as keras.Input(batch_size=1) gives it"


def fix_the_batch_size(node: Node) -> str | None:
    """With an open batch size, the converter leaves shapes to be computed as the model runs."""
    computed = _computed_from_shapes(node.subgraph)
    is_the_cause = (
        node.name == "SHAPE"
        or node.name.startswith("FlexTensorList")
        or not computed.isdisjoint(node.operator.inputs)
        or any(each and each.open_axes for each in (*node.inputs, *node.outputs))
        or lacks_batches(node)
    )
    return f"This comes from an open batch size. {FIXED_BATCH}" if is_the_cause else None


def convert_to_int8(node: Node) -> str | None:
    """For the asymmetric uint8 quantization of TensorFlow 1, and for uint8 inputs and outputs."""
    if any(each and each.type == "uint8" and each.scales.size for each in (*node.inputs, *node.outputs)):
        return "Convert this uint8 model again, to int8: micro-controller runtimes have no uint8 arithmetic"
    return None


@lru_cache(maxsize=8)
def _computed_from_shapes(subgraph: Subgraph) -> frozenset[int]:
    """The tensors whose values come from SHAPE operators and constants alone."""
    computed: set[int] = set()
    for operator in subgraph.operators:
        varying = {index for index in operator.inputs if index != ABSENT and not subgraph.tensors[index].is_constant}
        if operator.name == "SHAPE" or (varying and varying <= computed):
            computed.update(operator.outputs)
    return frozenset(computed)
