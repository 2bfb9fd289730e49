"""A program whose weights or activations pass through a storage format. The target's arithmetic stays as it is."""

from collections.abc import Collection
from dataclasses import replace

import ml_dtypes
import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.status import Status
from micro_rt.errors import InputError
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call, Role, RunContext
from micro_rt.operators.node import Node
from micro_rt.runtime.program import Program, prepare
from micro_rt.runtime.quantization import dequantize
from micro_rt.workbench.formats import stored_as

_CODE_TYPES = ("int8", "uint8", "int16", "int4")


def real_values(tensor: Tensor, values: Array) -> Array | None:
    """What N vectors stand for. None for indexes, truth values and the like, and for the wide codes of a bias."""
    if values.dtype.kind == "f":
        return values
    return dequantize(tensor, values) if tensor.type in _CODE_TYPES and np.all(tensor.scales > 0) else None


def weights_of(node: Node) -> list[Tensor]:
    """The constants of two or more axes that hold real numbers."""
    matrices = [tensor for tensor in node.inputs if tensor and tensor.rank >= 2 and tensor.size]
    return [each for each in matrices if each.data is not None and real_values(each, each.data[None]) is not None]


def with_stored_weights(program: Program, layers: Collection[Node], format_name: str) -> Program:
    """The model is configured anew, as KernelData may depend on the weights."""
    stored = {tensor: _stored_weights(node, tensor, format_name) for node in layers for tensor in weights_of(node)}
    graphs = tuple(
        replace(graph, tensors=tuple(stored.get(tensor, tensor) for tensor in graph.tensors))
        for graph in program.model.subgraphs
    )
    return prepare(replace(program.model, subgraphs=graphs, source=b""), program.target)


def with_stored_activations(program: Program, layers: Collection[Node], format_name: str) -> Program:
    """``layers`` may be those of the same model with other weights."""
    chosen = {node.operator for node in layers}
    calls = {step: step.call for step in program.all_steps if step.call and step.node.operator in chosen}
    return program.with_calls(
        {step: replace(call, kernel=_storing, params=(call, format_name)) for step, call in calls.items()}
    )


def _storing(params: tuple[Call, str], *arrays: Array, machine: RunContext) -> Status:
    """Each vector has scales of its own, so that it does not depend on the others."""
    call, format_name = params
    inputs, outputs = list(arrays[: len(call.operands)]), arrays[len(call.operands) :]
    for position, operand in enumerate(call.operands):
        if operand.tensor and operand.role is Role.PER_VECTOR and not operand.tensor.is_constant:
            inputs[position] = _round_trip(operand.tensor, inputs[position], format_name, 0)
    status = call.execute(inputs, outputs, machine)
    for tensor, output in zip(call.outputs, outputs, strict=True):
        output[...] = _round_trip(tensor, output, format_name, 0)
    return status


def _stored_weights(node: Node, tensor: Tensor, format_name: str) -> Tensor:
    """With a scale for each output channel."""
    assert tensor.data is not None
    if tensor.quantization and tensor.scales.size > 1:
        axis = tensor.quantization.axis
    else:
        axis = tensor.rank - 1 if node.name == "DEPTHWISE_CONV_2D" else 0
    return replace(tensor, data=_round_trip(tensor, tensor.data[None], format_name, 1 + axis)[0])


def _round_trip(tensor: Tensor, values: Array, format_name: str, axis: int) -> Array:
    """Codes come back as the nearest codes of the same tensor, since those are what the target computes with."""
    if (reals := real_values(tensor, values)) is None:
        return values
    try:
        stored = stored_as(reals, format_name, axis)
    except InputError as error:
        raise InputError(f"tensor {tensor.name!r} cannot be stored: {error}") from None
    if values.dtype.kind == "f":
        return stored.astype(values.dtype)
    scales, zero_points = tensor.scales.astype(np.float64), np.resize(tensor.zero_points, tensor.scales.size)
    along = (-1, *[1] * (tensor.rank - 1 - tensor.quantization.axis)) if tensor.quantization and scales.size > 1 else ()
    limits = ml_dtypes.iinfo(values.dtype)
    codes = np.rint(stored / scales.reshape(along)) + zero_points.reshape(along)
    return np.asarray(np.clip(codes, limits.min, limits.max).astype(np.int32).astype(values.dtype))
