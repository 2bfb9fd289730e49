"""Faults at the ends of ranges: a clamp that is missing, a sum that is too narrow, a loop that stops short."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from micro_kernels.operators import pooling, weighted
from micro_kernels.operators.activations import SlopeParams
from micro_kernels.operators.fixed_point_softmax import FixedPointSoftmaxParams, fixed_point_stages
from micro_kernels.operators.float_softmax import SoftmaxParams, dequantized_stages
from micro_kernels.operators.weighted import WeightedParams
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import Cpu
from micro_kernels.primitives.fixed_point import (
    INT32_MAX,
    INT32_MIN,
    divide_half_away,
    round_half_away,
    rounding_shift_right,
    wrap,
)
from micro_kernels.status import Status
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call
from micro_rt.operators.description import LayerDescription

_LANES = 4


def no_saturation(call: Call) -> Call | None:
    described = LayerDescription(call)
    stage = described.output_stage
    return described.with_output_stage(replace(stage, clamp=Clamp(INT32_MIN, INT32_MAX))) if stage else None


def no_activation(call: Call) -> Call | None:
    if not (whole := _whole_range(call)):
        return None
    return LayerDescription(call).with_each(
        Clamp, lambda old: whole if old.low > whole.low or old.high < whole.high else old
    )


def no_upper_clamp(call: Call) -> Call | None:
    described = LayerDescription(call)
    if stage := described.output_stage:
        return described.with_output_stage(replace(stage, clamp=Clamp(stage.clamp.low, INT32_MAX)))
    if isinstance(call.params, SlopeParams):
        return replace(call, params=SlopeParams(call.params.alpha)) if np.isfinite(call.params.ceiling) else None
    if not (whole := _whole_range(call)):
        return None
    return described.with_each(Clamp, lambda old: Clamp(old.low, whole.high) if old.high < whole.high else old)


def _whole_range(call: Call) -> Clamp | None:
    return Clamp.spanning(call.outputs[0].dtype) if call.outputs and call.outputs[0].dtype.kind in "iuf" else None


def softmax_wraps(call: Call) -> Call | None:
    """A probability of 1 is one code beyond the output's range."""
    params = call.params
    if not isinstance(params, FixedPointSoftmaxParams | SoftmaxParams) or (y := call.outputs[0]).dtype.kind == "f":
        return None
    return replace(call, kernel=_unclamped_softmax) if _can_pass_the_last_code(params, y) else None


def _can_pass_the_last_code(params: FixedPointSoftmaxParams | SoftmaxParams, y: Tensor) -> bool:
    """The surest row has one highest code among lowest ones. Under a small input scale, even that is far from 1."""
    limits = np.iinfo(y.dtype)
    if isinstance(params, SoftmaxParams):
        others = (params.row_size - 1) * math.exp(-abs(params.beta * params.input_scale) * (limits.max - limits.min))
        last = (limits.max - params.output_zp) * params.output_scale
    else:
        others = (y.shape[-1] - 1) * params.exponential.values[-1] / INT32_MAX
        last = 1 - 2.0**-limits.bits
    return bool(1 / (1 + others) > last)


def _unclamped_softmax(params: FixedPointSoftmaxParams | SoftmaxParams, x: Array, output: Array, *, cpu: Cpu) -> Status:
    limits = np.iinfo(output.dtype)
    if isinstance(params, SoftmaxParams):
        floats = dequantized_stages(params, x.reshape(-1, params.row_size), output.dtype, cpu)
        right, codes = floats.output, cpu.to_int(round_half_away(floats.unrounded), np.int32) + params.output_zp
    else:
        stages = fixed_point_stages(params, x, output.dtype, cpu)
        right, codes = stages.output, rounding_shift_right(stages.products, stages.right_shift) + limits.min
    output[...] = np.where(codes > limits.max, codes, right).reshape(output.shape)
    return Status.OK


def narrow_sum(call: Call) -> Call | None:
    params, x = call.params, call.operands[0].tensor if call.operands else None
    if x is None or x.dtype.kind not in "iu":
        return None
    codes = np.iinfo(x.dtype)
    if isinstance(params, pooling.PoolParams) and call.kernel is pooling.average_pool:
        largest = int(pooling.tap_counts(params.window, x.shape, call.outputs[0].shape).max()) * codes.max
        faulty = partial(pooling.average_pool, divide=lambda total, counts: divide_half_away(wrap(total, 16), counts))
        return replace(call, kernel=faulty) if largest >= 2**15 else None
    if not isinstance(params, WeightedParams) or not (weights := call.operands[1].tensor) or weights.data is None:
        return None
    centred = weights.data.astype(np.int64) + params.weights_offset
    filters = params.layout.arrange(np.empty(x.shape, bool), centred, call.outputs[0].shape).filters
    farthest = max(abs(code + params.input_offset) for code in (codes.min, codes.max))
    return replace(call, kernel=_sum_in_16_bits) if np.abs(filters).sum((1, 2, 3)).max() * farthest >= 2**15 else None


def _sum_in_16_bits(params: WeightedParams, x: Array, weights: Array, bias: Array | None, output: Array) -> Status:
    products = weighted.accumulate(params, x, weights, None, output.shape)
    sums = products.astype(np.int16).astype(products.dtype)
    params.output_stage.write(sums if bias is None else sums + bias.reshape(-1), output)
    return Status.OK


def leftover_outputs_dropped(call: Call) -> Call | None:
    """A layer with a window or weights loops over each pixel's channels, and any other over all of its elements."""
    described = LayerDescription(call)
    if len(call.outputs) != 1 or call.keeps_state or not (described.clamp or isinstance(call.params, Clamp)):
        return None
    y = call.outputs[0]
    length = y.shape[-1] if described.window else y.size
    return replace(call, kernel=partial(_without_tail, call, length)) if length > _LANES and length % _LANES else None


def _without_tail(call: Call, length: int, params: object, *arrays: Array) -> Status:
    *inputs, output = arrays
    status = call.execute(inputs, [output])
    is_left_over = np.arange(output[0].size).reshape(output.shape[1:]) % length >= length - length % _LANES
    output[:, is_left_over] = 0
    return status
