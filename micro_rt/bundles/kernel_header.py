"""The KernelData of a model's first layer as a C header, with the further arguments that CMSIS-NN takes."""

from collections.abc import Iterator

import numpy as np

from micro_kernels.operators.pooling import PoolParams
from micro_kernels.operators.weighted import FloatWeightedParams, Layout, WeightedParams
from micro_rt.bundles.c_constants import ConstantArray, Macro, c_constants, scalar, tensor_array
from micro_rt.bundles.c_export import render
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call
from micro_rt.operators.description import LayerDescription, named_constants
from micro_rt.operators.node import Node
from micro_rt.operators.operands import broadcasts, row_size
from micro_rt.runtime.program import Program

HEADER = "golden_kernel.h"

_OFFSETS = "@INPUT_OFFSET, @OUTPUT_OFFSET"
_GEOMETRY = "{@STRIDE_W, @STRIDE_H}", "{@PADDING_W, @PADDING_H}"
_DILATION = "{@DILATION_W, @DILATION_H}"
_ACTIVATION = "{@ACTIVATION_MIN, @ACTIVATION_MAX}"
_STRUCTS = {
    "CONV_2D": ("cmsis_nn_conv_params", _OFFSETS, *_GEOMETRY, _DILATION, _ACTIVATION),
    "DEPTHWISE_CONV_2D": ("cmsis_nn_dw_conv_params", f"{_OFFSETS}, @CH_MULT", *_GEOMETRY, _DILATION, _ACTIVATION),
    "FULLY_CONNECTED": ("cmsis_nn_fc_params", "@INPUT_OFFSET, @WEIGHTS_OFFSET, @OUTPUT_OFFSET", _ACTIVATION),
    "AVERAGE_POOL_2D": ("cmsis_nn_pool_params", *_GEOMETRY, _ACTIVATION),
    "MAX_POOL_2D": ("cmsis_nn_pool_params", *_GEOMETRY, _ACTIVATION),
}
"""CMSIS-NN's struct for a quantized layer, and its initialiser, in which ``@`` stands for the prefix of the macros."""


def export_kernel_header(program: Program, origin: str, prefix: str) -> dict[str, bytes]:
    """``origin`` says which layer of which model this was."""
    node, call = program.steps[0].node, program.steps[0].call
    assert call is not None
    names = _operand_names(node, call)
    constants = {each.name: each for each in (*c_constants(named_constants(call.params)), *_arguments(node, call))}
    macros = [each for each in constants.values() if isinstance(each, Macro)]
    arrays = [each for each in constants.values() if isinstance(each, ConstantArray)]
    arrays += [tensor_array(name, tensor) for name, tensor in names.items() if tensor.is_constant and tensor.size]
    floats = [each.values for each in arrays if each.values.dtype.kind == "f"]
    context = {
        "origin": origin,
        "target": program.target,
        "basis": program.basis,
        "operands": [(tensor, _place(program, name, tensor, prefix)) for name, tensor in names.items()],
        "macros": macros,
        "arrays": arrays,
        "struct": _STRUCTS.get(node.name) if node.output.dtype.kind == "i" else None,
        "needs_math": any(each.text.strip("(-)") in ("NAN", "INFINITY") for each in macros)
        or not all(np.isfinite(each).all() for each in floats),
    }
    return {HEADER: render(HEADER, prefix, **context)}


def _operand_names(node: Node, call: Call) -> dict[str, Tensor]:
    """Weights and bias are given as the kernel reads them, which on some targets is not as they are declared."""
    if isinstance(call.params, WeightedParams | FloatWeightedParams):
        named = list(zip(("input", "weights", "bias"), (operand.tensor for operand in call.operands), strict=True))
    else:
        named = [(f"operand_{position}", tensor) for position, tensor in enumerate(node.inputs)]
    return {name: tensor for name, tensor in named if tensor is not None}


def _place(program: Program, name: str, tensor: Tensor, prefix: str) -> str:
    fed = program.model.main.inputs
    if tensor.index in fed:
        return f"{prefix}_input_{fed.index(tensor.index)}"
    return (
        f"{prefix}_kernel_{name}" if tensor.is_constant and tensor.size else "state" if tensor.is_variable else "empty"
    )


def _arguments(node: Node, call: Call) -> Iterator[Macro | ConstantArray]:
    """What CMSIS-NN takes beside the KernelData, or in another form."""
    params = call.params
    if isinstance(params, WeightedParams | FloatWeightedParams):
        yield from _weighted(node, call, params)
    elif isinstance(params, PoolParams):
        yield from _dims(input=node.input().shape, filter=(1, *params.window.size, 1), output=node.output.shape)
    elif node.name in ("ADD", "SUB", "MUL") and not broadcasts(node):
        yield scalar("block_size", node.output.size)
    elif node.name == "SOFTMAX":
        yield scalar("num_rows", node.output.size // row_size(node))
        yield scalar("row_size", row_size(node))
    for name, table in LayerDescription(call).softmax_tables.items():
        yield ConstantArray(name, table.astype(np.int16))


def _weighted(node: Node, call: Call, params: WeightedParams | FloatWeightedParams) -> Iterator[Macro | ConstantArray]:
    x, weights, y = node.input().shape, node.input(1).shape, node.output.shape
    channels = y[-1]
    if params.layout is Layout.DENSE:
        rows, depth = node.output.size // channels, weights[-1]
        x, weights, y = (rows, 1, 1, depth), (depth, 1, 1, channels), (rows, 1, 1, channels)
    yield from _dims(input=x, filter=weights, bias=(1, 1, 1, channels), output=y)
    if params.layout is Layout.DEPTHWISE:
        yield scalar("ch_mult", channels // x[-1])
    if not isinstance(params, WeightedParams):
        return
    if call.operands[2].tensor is None:
        yield ConstantArray("bias", np.zeros(channels, f"int{params.accumulator_bits}"), "the layer has no bias")
    if params.layout is not Layout.DENSE:  # the convolutions take a multiplier for each channel, even if all are equal
        spread = params.output_stage.multiplier.rearranged(lambda each: np.broadcast_to(each, channels))
        yield from c_constants(named_constants(spread, "output"))


def _dims(**shapes: tuple[int, ...]) -> Iterator[Macro]:
    for name, shape in shapes.items():
        yield Macro(f"{name}_dims", f"{{{', '.join(map(str, shape))}}}", "cmsis_nn_dims: n, h, w, c")
