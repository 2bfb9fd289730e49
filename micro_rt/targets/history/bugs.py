"""The bugs that TFLM has since mended, and the checks that it no longer makes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from micro_kernels.operators.reducers import float_rescaled_sums
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.requantize import SINGLE_ROUNDING
from micro_rt.model.tensor_types import QUANTIZED_TYPES, TYPE_CODES
from micro_rt.operators.arithmetic import squared_difference_multiplier
from micro_rt.operators.batch_matmul import adjoints
from micro_rt.operators.fused_activation import output_clamp
from micro_rt.operators.node import Node
from micro_rt.operators.operands import highest_rank, padded_shape
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless
from micro_rt.operators.recurrent import cell_tanh_shift
from micro_rt.operators.reducers import float_sum_params, reduced_axes
from micro_rt.operators.rescaling import is_between_0_and_1
from micro_rt.operators.resize import half_pixels_matter
from micro_rt.operators.unary import changes_quantization
from micro_rt.operators.weighted import accumulator_bits_by_bias
from micro_rt.targets.checks import when
from micro_rt.targets.edits import Edit, hazard, together, unchecked
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.movement import unchecked_gather
from micro_rt.targets.table import Check
from micro_rt.targets.tflm.weighted import input_and_bias, is_not_hybrid, weights_suit_the_input

_ONE_SCALE = "Convert with _experimental_disable_per_channel_quantization_for_dense_layers = True"


def _dense_has_one_scale(node: Node) -> None:
    scales = node.input(1).scales.size
    refused_unless(scales <= 1, f"the {node.input().type} layer's weights have {scales} scales, not 1. {_ONE_SCALE}")


ONE_INT8_SCALE, ONE_INT16_SCALE = (when(each, _dense_has_one_scale) for each in ("int8", "int16"))


def broadcasts_up_to(rank: int, *, always: bool = False) -> Check:
    """``always`` is for a kernel that takes its broadcasting loops for equal shapes too.

    Only the four basic operations see that shapes are equal but for leading axes of size 1.
    """

    def check(node: Node) -> None:
        pads = node.name in ("ADD", "SUB", "MUL", "DIV")
        broadcasts = always or len({padded_shape(each) if pads else each.shape for each in node.all_inputs()}) > 1
        undefined_unless(
            highest_rank(node) <= rank or not broadcasts,
            f"the kernel aborts, as it broadcasts at most {rank} axes. Reshape its tensors to that rank",
        )

    return check


def casts_silently_to(types: str) -> Check:
    return lambda node: undefined_unless(
        node.output.type in types.split(),
        f"there is no cast to {node.output.type}; the kernel reports success without writing its output",
    )


def later_inputs_are_there(node: Node) -> None:
    for at in range(1, len(node.inputs)):
        undefined_unless(node.input(at).is_constant, f"input {at} is no constant, and is read before it has any memory")


def zero_points_above_minus_128(node: Node) -> None:
    refused_unless(
        all(each.zero_point > -128 for each in (*node.all_inputs(), node.output)),
        "a zero point is -128. Divide in float32, or use TFLM from 2025-06-03 on",
    )


def alpha_can_round(node: Node) -> None:
    refused_unless(
        node.options["alpha"] >= 0 or node.rounding is not SINGLE_ROUNDING, "single rounding takes no negative alpha"
    )


def only_scales_compared(node: Node) -> None:
    x, y = node.input(), node.output
    refused_unless(x.scale == y.scale, f"scales differ: {x.scale!s}, {y.scale!s}")
    modelled_only_if(
        x.zero_point == y.zero_point, "the zero points differ, and the kernel compares unset memory instead"
    )


def _per_channel_output_has_rank_2(node: Node) -> None:
    undefined_unless(
        node.input(1).scales.size <= 1 or node.output.rank == 2,
        f"the kernel for a scale per channel takes only outputs of rank 2, not {node.output}. {_ONE_SCALE}",
    )


PER_CHANNEL_RANK = when("int8", _per_channel_output_has_rank_2)


def squared_difference_scales_down(node: Node) -> None:
    real = squared_difference_multiplier(node)
    undefined_unless(is_between_0_and_1(real), f"the kernel aborts: its multiplier {real:g} must lie between 0 and 1")


def block_is_not_zero(node: Node) -> None:
    undefined_unless(node.options["block_size"], "the block size is 0, and the kernel divides by it")


def selects_several_elements(node: Node) -> None:
    refused_unless(
        any(each.size != 1 for each in (*node.all_inputs(), node.output)),
        "with single elements the kernel forgets to free its temporary tensors. Use TFLM from 2023-06-01 on",
    )


def bias_is_present(node: Node) -> None:
    refused_unless(node.optional(2), "the bias is missing. Give the layer a bias of zeros")


def frees_the_bias(node: Node) -> None:
    undefined_unless(node.optional(2), "the bias is missing, and the kernel frees that null tensor. Give it zeros")


def narrow_unless_asked(node: Node) -> int:
    """The accumulator's bits. Without a bias they are 32, unless the options ask for 64."""
    if node.optional(2) or node.options.get("quantized_bias_type") == TYPE_CODES["int64"]:
        return accumulator_bits_by_bias(node)
    return 32


FIRST_SCALE_ONLY = Hazard(
    id="tflm-dense-per-channel",
    name="old-fully-connected-uses-first-scale",
    condition="The weights of a FULLY_CONNECTED have a scale for each channel, as recent converters give them.",
    effect="The first scale is used for all channels, without an error.",
    advice=f"{_ONE_SCALE}, or use TFLM from 2024-09-27 on (int16: 2025-03-17).",
    applies=lambda node: node.input().type in QUANTIZED_TYPES and np.unique(node.input(1).scales).size > 1,
)

NARROW_SUMS = Hazard(
    id="tflm-int16-no-bias",
    name="int16-without-bias-sums-in-32-bits",
    condition="An int16 CONV_2D or FULLY_CONNECTED has no bias.",
    effect="It is computed as if it had an int32 bias: its sums are rounded differently, and overflow at 32 bits.",
    advice="Give the layer an int64 bias of zeros, or use TFLM from 2026-06-16 on.",
    applies=lambda node: not node.optional(2) and accumulator_bits_by_bias(node) == 64,
)

GATHER_INDEX = replace(
    unchecked_gather("cmsis-gather-index", "cmsis-gather-index-unchecked"),
    effect="A build with assertions halts. Without them, the kernel copies whatever memory the index points at.",
)


def _is_int16_without_bias(node: Node) -> bool:
    x, bias = input_and_bias(node)
    return x is not None and x.type == "int16" and bias is None


NULL_BIAS = Hazard(
    id="tflm-null-bias",
    name="int16-conv-reads-type-of-null-bias",
    condition="An int16 TRANSPOSE_CONV or, before 2023-08-24, an int16 CONV_2D has no bias.",
    effect="The kernel reads the type of the missing tensor through a null pointer.",
    advice="Give the layer an int64 bias of zeros, or use TFLM from 2024-05-09 on.",
    applies=_is_int16_without_bias,
    harm=Harm.UNDEFINED,
)

HYBRID_WEIGHTS = Hazard(
    id="tflm-hybrid-weights",
    name="integer-weights-read-as-float",
    condition="A float32 FULLY_CONNECTED or DEPTHWISE_CONV_2D has integer weights, from dynamic-range quantization.",
    effect="The weights are read as float32, past their end. Later versions refuse the model.",
    advice="Quantize the model fully, or not at all.",
    applies=lambda node: node.input().type == "float32" != node.input(1).type,
    harm=Harm.UNDEFINED,
)


def hybrid_unnoticed(operator: str) -> Edit:
    """Only the integer kernels looked at the type of their weights."""
    for_integers = when("int8 int16", is_not_hybrid)
    return together(unchecked(operator, weights_suit_the_input, instead=for_integers), hazard(operator, HYBRID_WEIGHTS))


IGNORED_ACTIVATION = Hazard(
    id="tflm-transpose-conv-activation",
    name="old-transpose-conv-ignores-activation",
    condition="A quantized TRANSPOSE_CONV has a fused activation that is narrower than its output type.",
    effect="The activation is ignored.",
    advice="Make the activation a separate operator, or use TFLM from 2026-02-10 on.",
    applies=lambda node: node.output.type != "float32" and output_clamp(node) != Clamp.spanning(node.output.dtype),
)

IGNORED_HALF_PIXELS = Hazard(
    id="tflm-resize-half-pixel",
    name="resize-nearest-ignores-half-pixel-centers",
    condition="A RESIZE_NEAREST_NEIGHBOR has half_pixel_centers, as Keras sets it, and sizes at which that matters.",
    effect="The option is ignored, so some rows or columns are copied from their neighbours.",
    advice="Enlarge by a whole factor, or use TFLM from 2026-02-10 on.",
    applies=half_pixels_matter,
)


def _merges_transposed_batches(node: Node) -> bool:
    lhs, rhs = node.input(0), node.input(1)
    return adjoints(node)[0] and min(lhs.rank, rhs.rank) > 2 and rhs.shape[-3] == 1 < lhs.shape[-3]


MERGED_BATCHES = Hazard(
    id="tflm-matmul-adjoint",
    name="batch-matmul-adjoint-skips-batches",
    condition="A BATCH_MATMUL has adj_x, and broadcasts its second input along the last batch axis.",
    effect="Only the first of those batches is computed, and the rest of the output is never written.",
    advice="Put a TRANSPOSE in place of adj_x, or use TFLM from 2026-04-09 on.",
    applies=_merges_transposed_batches,
    harm=Harm.UNDEFINED,
)

MANY_AXES = Hazard(
    id="tflm-reduce-axes",
    name="mean-or-sum-overruns-stack-array",
    condition="A MEAN or SUM reduces more than two axes, or has an input of more than five.",
    effect="The kernel writes past an array on the stack. Depending on the build, the result is right or wrong.",
    advice="Reduce two axes at a time, or use TFLM from 2026-01-16 on.",
    applies=lambda node: len(reduced_axes(node)) > 2 or node.input().rank > 5,
    harm=Harm.UNDEFINED,
)

POOL_NOT_RESCALED = Hazard(
    id="tflm-pool-scales",
    name="pool-ignores-output-quantization",
    condition="A quantized pool has different scales or zero points at its input and output.",
    effect="The codes are pooled without rescaling. Later versions refuse the model.",
    advice="Give the output the input's quantization.",
    applies=lambda node: node.input().type in QUANTIZED_TYPES and changes_quantization(node),
)


def _sum_wraps(node: Node, inputs: Sequence[Array | None]) -> bool:
    assert inputs[0] is not None
    sums, limits = float_rescaled_sums(float_sum_params(node), inputs[0], node.cpu), np.iinfo(node.output.dtype)
    return bool(np.any((sums < limits.min) | (sums > limits.max)))


WRAPPING_SUM = Hazard(
    id="tflm-sum-wraps",
    name="quantized-sum-wraps",
    condition="The result of a quantized SUM lies outside the range of its output.",
    effect="It wraps around instead of saturating.",
    advice="Quantize the output with a wider range, or use TFLM from 2023-03-01 on.",
    applies=lambda node: node.input().type in QUANTIZED_TYPES,
    trigger=_sum_wraps,
)

SHIFTED_CELL = Hazard(
    id="tflm-lstm-cell-shift",
    name="lstm-shifts-cell-state-in-place",
    condition="The cell state of a quantized LSTM has a scale below 2^-12.",
    effect="The state is shifted right in place before its tanh, so each time step forgets half of it or more.",
    advice="Quantize the cell state with a range of at least 8, or use TFLM from 2023-03-01 on.",
    applies=lambda node: node.input().type != "float32" and cell_tanh_shift(node) < 0,
)
