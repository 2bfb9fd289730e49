"""ESP-NN's portable C, and the kernels of esp-tflite-micro that call it. Their arithmetic is TFLM's."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from micro_kernels.operators.fixed_point_softmax import LongShift
from micro_kernels.operators.weighted import WeightedParams, accumulate
from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.fixed_point import INT32_MAX, widen
from micro_kernels.primitives.requantize import Multiplier, high_multiply
from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.operators.weighted import (
    accumulator_bits_by_input,
    accumulator_bits_by_present_bias,
    bias_as,
    channel_count,
    configure_weighted,
)
from micro_rt.targets.checks import bias_size_matches
from micro_rt.targets.edits import edit, hazard, scratch, setting, together
from micro_rt.targets.esp_nn import narrowing
from micro_rt.targets.esp_nn.dispatch import has_int8_weights, runs_in_library
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.softmax import unchecked_softmax_shift
from micro_rt.targets.table import ARENA_ALIGNMENT
from micro_rt.targets.tflm import weighted

_ABSENT_BIAS = Hazard(
    id="esp-absent-bias",
    name="int8-conv-without-bias-halts",
    condition="A CONV_2D or DEPTHWISE_CONV_2D with int8 input and weights has no bias.",
    effect="An assertion halts the program. Without assertions it follows a null pointer.",
    advice="Give the layer a bias of zeros.",
    harm=Harm.UNDEFINED,
    applies=lambda node: has_int8_weights(node) and not node.optional(2),
)

_GROUPS = Hazard(
    id="esp-groups",
    name="int8-grouped-conv-halts",
    condition="An undilated CONV_2D with int8 input and weights has groups.",
    effect="An assertion halts the program. Without assertions the values are wrong.",
    advice="Write each group as a separate convolution.",
    harm=Harm.UNDEFINED,
    applies=lambda node: runs_in_library(node) and node.input().shape[3] != node.input(1).shape[3],
)

_UNSET_MULTIPLIER = Hazard(
    id="esp-int16-per-channel",
    name="int16-per-channel-fully-connected-unscaled",
    condition="An int16 FULLY_CONNECTED has a scale per channel, as the converter's 16x8 mode gives it by default.",
    effect="Its multiplier is never set. A zeroed arena gives one constant without an error, and others may halt.",
    advice="Convert the model with converter._experimental_disable_per_channel_quantization_for_dense_layers = True.",
    harm=Harm.UNDEFINED,
    applies=lambda node: node.input().type == "int16" and node.input(1).scales.size > 1,
)


def _softmax_scratch(node: Node) -> list[int]:
    """A word for each element along the second axis, which is the row only at rank 2."""
    return [4 * node.input().shape[1]] if runs_in_library(node) else []


def _row_exceeds_scratch(node: Node) -> bool:
    x = node.input()
    words = ARENA_ALIGNMENT // 4
    return runs_in_library(node) and (x.rank == 1 or x.shape[-1] > math.ceil(x.shape[1] / words) * words)


_SOFTMAX_OVERRUN = Hazard(
    id="esp-softmax-scratch",
    name="softmax-overruns-scratch-buffer",
    condition="An int8 SOFTMAX has one axis, or rows longer than its second axis rounded up to a multiple of 4.",
    effect="Its scratch buffer is sized by the second axis, and a whole row is written to it. That overwrites what"
    " follows in the arena without an error, and is harmless only where that is free.",
    advice="RESHAPE the input to two axes, or build with CONFIG_NN_ANSI_C.",
    harm=Harm.UNDEFINED,
    applies=_row_exceeds_scratch,
)

_SOFTMAX_SHIFT = replace(
    unchecked_softmax_shift("esp-softmax-shift", "esp-softmax-wrong-on-large-sum"),
    effect="The last shift is by more than 31 bits and is taken modulo 32, so the outputs are far too large.",
)


def _wide_multipliers_fit(node: Node) -> None:
    if node.optional(2):
        weighted.wide_multipliers_fit(node)


ansi = together(
    edit("CONV_2D", hazards=(_ABSENT_BIAS, _GROUPS), asserts=(bias_size_matches, _wide_multipliers_fit)),
    setting("CONV_2D", accumulator_bits=accumulator_bits_by_present_bias),
    hazard("DEPTHWISE_CONV_2D", _ABSENT_BIAS),
    hazard("FULLY_CONNECTED", _UNSET_MULTIPLIER),
    hazard("FULLY_CONNECTED", weighted.BIAS_READ_AS_INT64, accumulator_bits=accumulator_bits_by_input),
    edit("SOFTMAX", hazards=(_SOFTMAX_SHIFT,)),
    setting("SOFTMAX", long_shift=LongShift.MASK_IN_32_BITS),
    narrowing.in_16_bits,
)
"""From TFLM to a build with ``CONFIG_NN_ANSI_C``."""


optimized = together(hazard("SOFTMAX", _SOFTMAX_OVERRUN), scratch("SOFTMAX", _softmax_scratch))
"""From that to ``CONFIG_NN_OPTIMIZED`` on a chip without vector code."""


def _overflows(multiplier: Multiplier, sums: Ints) -> bool:
    """Whether adding half of the final shift to the high product passes int32."""
    half = 1 << np.maximum(-multiplier.exponent, 0) >> 1
    return bool(np.any(high_multiply(widen(sums), multiplier) + half > INT32_MAX))


def _params(node: Node) -> WeightedParams:
    params = configure_weighted(node).params
    assert isinstance(params, WeightedParams)
    return params


def _bias(node: Node) -> Tensor | None:
    """As the kernel reads it, which is as int32 whatever its type."""
    return bias_as(node.optional(2), "int32", channel_count(node))


def _rounding_can_overflow(node: Node) -> bool:
    if not runs_in_library(node):
        return False
    weights, bias = node.input(1), _bias(node)
    largest_bias = widen(0 if bias is None else INT32_MAX if bias.data is None else bias.data).reshape(-1)
    reach = 255 * 128 * (weights.size // node.output.shape[-1])
    largest = np.where(np.abs(largest_bias) + reach > INT32_MAX, INT32_MAX, largest_bias + reach)
    return _overflows(_params(node).output_stage.multiplier, largest)


def _rounding_overflows(node: Node, inputs: Sequence[Array | None]) -> bool:
    params, (x, weights, bias) = _params(node), (*inputs, None)[:3]
    assert x is not None
    assert weights is not None
    if (stored := _bias(node)) and stored.data is not None:
        bias = np.broadcast_to(stored.data, (len(x), *stored.shape))
    are_constant = all(each is None or each.is_constant for each in node.inputs[1:])
    sums = (
        accumulate(params, rows, weights[at], None if bias is None else bias[at], (len(rows), *node.output.shape))
        for at, rows in enumerate([x] if are_constant else x[:, None])
    )
    return any(_overflows(params.output_stage.multiplier, each) for each in sums)


OVERFLOWING_ROUNDING = Hazard(
    id="esp-rounding-overflow",
    name="fast-requantization-overflows",
    condition="An int8 layer that requantizes the fast way has a sum near the largest int32, as the bias of a channel"
    " with almost zero weights can be.",
    effect="The addition that rounds overflows, which C leaves undefined. The result then has the wrong sign.",
    advice="Zero the weights and the bias of such channels, or build with CONFIG_NN_ANSI_C.",
    harm=Harm.UNDEFINED,
    applies=_rounding_can_overflow,
    trigger=_rounding_overflows,
)
