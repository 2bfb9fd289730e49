"""How TFLM's interpreter reads a model, and what it demands of it whatever the operators are."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from micro_rt.model.graph import ABSENT, Model, Subgraph, Tensor
from micro_rt.model.tensor_types import OPAQUE_TYPES, QUANTIZED_TYPES
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless
from micro_rt.operators.recurrent import CELL, HIDDEN
from micro_rt.operators.svdf import MEMORY
from micro_rt.targets.advice import FIXED_BATCH
from micro_rt.targets.hazard import Hazard

_STATES = {"SVDF": (MEMORY,), "UNIDIRECTIONAL_SEQUENCE_LSTM": (HIDDEN, CELL)}
_RESIZING = (
    "RESHAPE", "BATCH_MATMUL", "DEPTH_TO_SPACE", "SPACE_TO_DEPTH", "EMBEDDING_LOOKUP", "GATHER", "GATHER_ND",
    "L2_POOL_2D",
)  # fmt: skip
"""The operators that work out the shape of their output as they are prepared."""


def read_tensor(subgraph: Subgraph, tensor: Tensor) -> Tensor:
    """A tensor without zero points is not quantized, whatever scales it has."""
    return replace(tensor, quantization=None) if _lacks_zero_points(tensor) else tensor


def has_no_tensor_of(*types: str) -> Callable[[Model], None]:
    """The planner asks for the size of every tensor, also of one that nothing uses."""

    def check(model: Model) -> None:
        for tensor in all_tensors(model):
            refused_unless(tensor.type not in types, f"tensor {tensor.name!r} has the unsupported type {tensor.type}")

    return check


TYPES_HAVE_SIZES = has_no_tensor_of(*OPAQUE_TYPES, "int2", "uint4")


def inputs_have_sizes(model: Model) -> None:
    """So must the other tensors that no operator writes."""
    for tensor in model.inputs:
        modelled_only_if(not tensor.open_axes, f"the input {tensor.name!r} has -1 in its shape. {FIXED_BATCH}")
    for tensor in (each for each in all_tensors(model) if each.is_constant or each.is_variable):
        modelled_only_if(not tensor.open_axes, f"tensor {tensor.name!r} has -1 in its shape")


def constants_are_not_variables(model: Model) -> None:
    """Such a tensor has the file's values as the model loads, and is reset before it runs. A state is only reset."""
    for graph in model.subgraphs:
        for tensor in (each for each in graph.tensors if each.is_constant and each.is_variable):
            is_only_a_state = tensor.index not in graph.outputs and all(
                at in _STATES.get(reader.name, ())
                for reader in graph.readers.get(tensor.index, ())
                for at, index in enumerate(reader.inputs)
                if index == tensor.index
            )
            modelled_only_if(is_only_a_state, f"tensor {tensor.name!r} is a variable, so its stored values are lost")


def has_no_custom_options(node: Node) -> None:
    operator = node.operator
    refused_unless(operator.name == "CUSTOM" or operator.custom_options is None, "a builtin has custom options")


def intermediates_are_empty(node: Node) -> None:
    for each in (node.subgraph.tensors[index] for index in node.operator.intermediates):
        refused_unless(not each.size, f"the intermediate tensor {each} must be empty")


def outputs_are_static(node: Node) -> None:
    """Of the empty shapes only [0] passes, which old converters wrote for a scalar."""
    for each in _fixed_outputs(node):
        refused_unless(not each.open_axes, f"the output {each.name!r} has -1 in its shape")
        refused_unless(each.size or each.shape == (0,), f"the empty output {each} counts as dynamic")


def outputs_are_assumed_static(node: Node) -> None:
    for each in _fixed_outputs(node):
        undefined_unless(not each.open_axes, f"the output {each.name!r} has -1 in its shape, and so a negative size")


def _fixed_outputs(node: Node) -> tuple[Tensor, ...]:
    if node.name not in _RESIZING or not node.output.open_axes:
        return node.outputs
    is_one = node.name == "RESHAPE" and len(node.output.open_axes) == 1 and node.output.size == node.input().size
    modelled_only_if(is_one, f"the runtime works out the -1 in the shape of {node.output.name!r}")
    undefined_unless(
        node.subgraph_index or node.output.index not in node.subgraph.outputs,
        f"the model's output {node.output.name!r} has -1 in its shape, and so a negative number of bytes",
    )
    return ()


def all_tensors(model: Model) -> Iterator[Tensor]:
    return (tensor for subgraph in model.subgraphs for tensor in subgraph.tensors)


def _lacks_zero_points(tensor: Tensor) -> bool:
    return bool(tensor.scales.size and not tensor.zero_points.size)


def _loses_scales(node: Node) -> bool:
    indexes = (*node.operator.inputs, *node.operator.outputs)
    stored = (node.subgraph.tensors[index] for index in indexes if index != ABSENT)
    return any(each.type in QUANTIZED_TYPES and _lacks_zero_points(each) for each in stored)


NO_ZERO_POINT = Hazard(
    id="tflm-no-zero-point",
    name="scale-ignored-without-zero-point",
    condition="A quantized tensor has a scale, but no zero point.",
    effect="It is read as not quantized, with a scale of 0.",
    advice="Store its zero point, even if that is 0.",
    applies=_loses_scales,
)
