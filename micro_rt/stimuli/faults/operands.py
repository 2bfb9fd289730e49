"""Faults in what a kernel reads: zero points, scales and padding."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from micro_kernels.operators import pooling, weighted
from micro_kernels.operators.weighted import Layout, WeightedParams
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.requantize import Multiplier, OutputStage
from micro_kernels.status import Status
from micro_rt.operators.call import Call, Kernel
from micro_rt.operators.description import LayerDescription
from micro_rt.stimuli.faults.roundings import with_multipliers

_LARGEST_WINDOW = 2**12
"""Kernels skip the padding, so a model may ask for any window. A fault has to fill it."""


def no_input_offset(call: Call) -> Call | None:
    described = LayerDescription(call)
    return described.without_input_offsets() if described.output_stage else None


def no_output_offset(call: Call) -> Call | None:
    return LayerDescription(call).with_each(OutputStage, lambda old: replace(old, offset=0) if old.offset else old)


def first_scale_only(call: Call) -> Call | None:
    def first(multiplier: Multiplier) -> Multiplier:
        if np.all(multiplier.real == multiplier.real.flat[0]):
            return multiplier
        return multiplier.rearranged(lambda channels: channels.flat[0])

    return with_multipliers(call, first)


def wrong_padding(call: Call) -> Call | None:
    params = call.params
    if isinstance(params, WeightedParams) and params.input_offset and params.layout is not Layout.DENSE:
        faulty = replace(call, kernel=_convolve_over_zeros)
    elif isinstance(params, pooling.PoolParams) and call.kernel in (pooling.average_pool, pooling.max_pool):
        faulty = replace(call, kernel=partial(_pool_over_zeros, call.kernel))
    else:
        return None
    x = call.operands[0].tensor
    assert x is not None
    counts = pooling.tap_counts(params.window, x.shape, call.outputs[0].shape)
    return faulty if counts.min() < math.prod(params.window.size) <= _LARGEST_WINDOW else None


def _convolve_over_zeros(params: WeightedParams, x: Array, weights: Array, bias: Array | None, output: Array) -> Status:
    """The offset is folded into the bias, which is right only if the padding holds the zero point."""
    sums = weighted.accumulate(replace(params, input_offset=0), x, weights, bias, output.shape)
    filters = params.layout.arrange(x, weights.astype(sums.dtype) + params.weights_offset, output.shape).filters
    params.output_stage.write(sums + params.input_offset * filters.sum((1, 2, 3), sums.dtype), output)
    return Status.OK


def _pool_over_zeros(pool: Kernel, params: pooling.PoolParams, x: Array, output: Array) -> Status:
    window = params.window
    margins = [(0, 0)] * (x.ndim - 3) + [*zip(window.padding, window.size, strict=True), (0, 0)]
    return pool(replace(params, window=replace(window, padding=(0, 0))), np.pad(x, margins), output)
