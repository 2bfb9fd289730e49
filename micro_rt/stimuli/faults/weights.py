"""Faults of a convolution or FULLY_CONNECTED that equal other constants: a product is lost, or a bias mixed up."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from micro_kernels.operators.weighted import FloatWeightedParams, Layout, WeightedParams
from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.operators.call import Call
from micro_rt.operators.description import LayerDescription

_WEIGHTS, _BIAS = 1, 2
"""Their positions among the operands."""


def last_tap_dropped(call: Call) -> Call | None:
    """The last input channel at the filter's last position."""
    last = {Layout.CONV: np.s_[:, -1, -1, -1], Layout.DEPTHWISE: np.s_[0, -1, -1], Layout.DENSE: np.s_[..., -1]}
    return _without_products(call, lambda layout, weights: last[layout])


def leftover_columns_dropped(group: int, call: Call) -> Call | None:
    """A filter's columns are summed a group at a time."""
    return _with_first_columns(call, lambda count: count // group * group)


def narrow_counter(call: Call) -> Call | None:
    """The loop over a filter's products counts in 8 bits."""
    return _with_first_columns(call, lambda count: count % 256)


def narrow_bias(call: Call) -> Call | None:
    bias = _constant(call, _BIAS) if isinstance(call.params, WeightedParams) else None
    return None if bias is None else _with_constant(call, _BIAS, bias.astype(np.int16).astype(bias.dtype))


def bias_from(source: Callable[[Ints], Ints], call: Call) -> Call | None:
    """``source`` maps the channels' numbers to those whose bias they get. Beyond the ends it is the nearest one."""
    if not isinstance(call.params, WeightedParams | FloatWeightedParams) or (bias := _constant(call, _BIAS)) is None:
        return None
    return _with_constant(call, _BIAS, bias.take(source(np.arange(bias.size)), mode="clip").reshape(bias.shape))


def _with_first_columns(call: Call, kept: Callable[[int], int]) -> Call | None:
    """Each filter is a row of a matrix, and ``kept`` says how many of its columns count. Depthwise has no such rows."""

    def beyond(layout: Layout, weights: Array) -> Any:
        columns = np.arange(weights[0].size).reshape(weights.shape[1:])
        return np.s_[:, (columns >= kept(columns.size)) & (layout is not Layout.DEPTHWISE)]

    return _without_products(call, beyond)


def _without_products(call: Call, index: Callable[[Layout, Array], Any]) -> Call | None:
    """The weights at an index add nothing. Those that always lie in the padding never did."""
    params = call.params
    if not isinstance(params, WeightedParams | FloatWeightedParams) or (weights := _constant(call, _WEIGHTS)) is None:
        return None
    dropped = np.zeros(weights.shape, np.bool_)
    dropped[index(params.layout, weights)] = True
    if params.layout is not Layout.DENSE and (x := call.operands[0].tensor):
        inside = np.zeros((*params.window.size, 1), np.bool_)
        for tap in params.window.taps(x.shape, call.outputs[0].shape):
            inside[tap.row, tap.column] = True
        dropped &= inside
    zero = np.asarray(-(LayerDescription(call).offsets[_WEIGHTS] or 0)).astype(weights.dtype)
    return _with_constant(call, _WEIGHTS, np.where(dropped, zero, weights))


def _constant(call: Call, position: int) -> Array | None:
    tensor = call.operands[position].tensor
    return tensor.data if tensor and tensor.size else None


def _with_constant(call: Call, position: int, values: Array) -> Call | None:
    """None if it has these values already."""
    operands = list(call.operands)
    tensor = operands[position].tensor
    if tensor is None or tensor.data is None or np.array_equal(values, tensor.data):
        return None
    operands[position] = replace(operands[position], tensor=replace(tensor, data=values))
    return replace(call, operands=tuple(operands))
