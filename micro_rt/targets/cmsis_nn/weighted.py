"""CMSIS-NN's convolutions and FULLY_CONNECTED."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np

from micro_kernels.operators.pooling import tap_counts
from micro_kernels.primitives.cpu import Cpu
from micro_rt.errors import MicroRtError
from micro_rt.model.graph import Model, Operator
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.weighted import accumulator_bits_by_input, accumulator_bits_by_present_bias, convolution_window
from micro_rt.targets.checks import bias_size_matches, input_rank, same_rank, same_type, when
from micro_rt.targets.cmsis_nn import dimensions, dispatch, scratch
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.tflm import weighted as reference
from micro_rt.targets.tflm.common import symmetric_int16
from micro_rt.targets.verdict import kernel_errors


def _batches_and_groups_fit(node: Node) -> None:
    x, weights, y = node.input(), node.input(1), node.output
    refused_unless(x.shape[0] == y.shape[0], f"{x} and {y} must have the same batch size")
    refused_unless(
        weights.shape[3] and x.shape[3] % weights.shape[3] == 0, f"the depth of {weights} does not divide that of {x}"
    )


def _int16_has_one_scale(node: Node) -> None:
    refused_unless(node.input(1).scales.size <= 1, "with int16 input the weights must have a single scale")


def _output_has_rank_2_to_4(node: Node) -> None:
    refused_unless(2 <= node.output.rank <= 4, f"the output {node.output} must have rank 2 to 4")


def _is_an_early_scratch_buffer(node: Node) -> bool:
    return bool(scratch.repeated_multipliers(node)) and node.operator in _early_operators(node.model, node.cpu)


@lru_cache(maxsize=8)
def _early_operators(model: Model, cpu: Cpu) -> set[Operator]:
    """The operators that are prepared before four scratch buffers have been requested."""
    early, requests = set(), 0
    for node in (
        Node(model, index, each, cpu) for index, graph in enumerate(model.subgraphs) for each in graph.operators
    ):
        early.add(node.operator)
        if node.name in scratch.REQUESTS:
            with suppress(MicroRtError), kernel_errors():  # that operator reports its own error
                requests += len(scratch.REQUESTS[node.name](node))
        if requests >= 4:
            break
    return early


def _has_unsupported_groups(node: Node) -> bool:
    x, weights = node.input(), node.input(1)
    return (x.type == "int16" or weights.type == "int4") and x.shape[3] != weights.shape[3]


def _advances_absent_bias(node: Node) -> bool:
    x, weights = node.input(), node.input(1)
    if node.optional(2) or not x.type == weights.type == "int8":
        return False
    if node.name == "CONV_2D":
        return x.shape[3] != weights.shape[3]
    in_blocks = dispatch.has_helium(node) and dispatch.is_fast_depthwise(node) and x.shape[3] > scratch.HELIUM_CHANNELS
    return in_blocks and node.output.size >= 4 * x.shape[3]  # only the routine for four pixels at a time has the bug


def _misreads_nibbles(node: Node) -> bool:
    x, weights = node.input(), node.input(1)
    if (
        weights.type != "int4"
        or x.shape[3] % 2 == 0
        or weights.shape[1:3] == (1, 1)
        or dispatch.is_fast_depthwise(node)
    ):
        return False
    window = convolution_window(node)
    is_padded = (tap_counts(window, x.shape, node.output.shape) < window.size[0] * window.size[1]).any()
    return node.options["depth_multiplier"] > 1 or bool(is_padded)


def _row_is_rejected(node: Node) -> bool:
    row = dispatch.helium_row(node)
    return row is not None and (row.overhang < -1 or (node.input(1).type == "int4" and not row.splits))


def _right_edge(node: Node) -> tuple[dispatch.RowConvolution, int] | None:
    """The row, and the input column at which the buffer for its right edge ends and padding begins."""
    row = dispatch.helium_row(node)
    if row is None or node.input(1).type != "int8" or row.overhang < -1 or not (row.splits and row.right_outputs):
        return None
    return row, (row.outputs - row.right_outputs) * row.stride - row.padding + row.taps - 1


def _right_edge_overruns(node: Node) -> bool:
    if not (edge := _right_edge(node)):
        return False
    row, end = edge
    return end > row.width or (row.right_outputs - 1) * row.stride >= row.right_padding


def _columns_read(node: Node) -> int | None:
    edge = _right_edge(node)
    return edge[1] if edge and edge[1] < min(edge[0].width, edge[0].width + edge[0].overhang) else None


EARLY_SCRATCH_BUFFER = Hazard(
    id="cmsis-dense-rank",
    name="fully-connected-halts-on-rank-3-or-4",
    condition="An int8 FULLY_CONNECTED has one weight scale, an output of rank 3 or 4 and a depth divisible by 4, and"
    " the layers before it take fewer than four scratch buffers.",
    effect="A mistaken assertion on the index of its own buffer halts the program.",
    advice="Quantize its weights per channel, or reshape its input to rank 2.",
    harm=Harm.UNDEFINED,
    applies=_is_an_early_scratch_buffer,
)

IGNORED_GROUPS = Hazard(
    id="cmsis-groups",
    name="int16-or-int4-grouped-conv-overreads-filter",
    condition="A CONV_2D with int16 input or int4 weights has groups.",
    effect="The filter is indexed with the whole input depth, and read past its end.",
    advice="Use int8 activations and weights, or write each group as a separate convolution.",
    harm=Harm.UNDEFINED,
    applies=_has_unsupported_groups,
)

ABSENT_BIAS = Hazard(
    id="cmsis-absent-bias",
    name="conv-reads-null-bias",
    condition="An int8 layer without a bias is a CONV_2D with groups or, with Helium, a DEPTHWISE_CONV_2D of more than"
    f" {scratch.HELIUM_CHANNELS} channels.",
    effect="The null pointer is advanced, so the later channels take their bias from the start of memory.",
    advice="Give the layer a bias of zeros.",
    harm=Harm.UNDEFINED,
    applies=_advances_absent_bias,
)

ODD_INT4_DEPTHWISE = Hazard(
    id="cmsis-int4-odd",
    name="int4-depthwise-misreads-odd-channels",
    condition="An int4 DEPTHWISE_CONV_2D has an odd number of input channels, and either a depth multiplier, or"
    " padding together with a dilation or several batches.",
    effect="The routine loses track of which half of a byte holds the next weight.",
    advice="Use an even number of channels, or int8 weights.",
    harm=Harm.UNDEFINED,
    applies=_misreads_nibbles,
)

HELIUM_INT4_DEPTHWISE = Hazard(
    id="cmsis-int4-helium",
    name="helium-int4-depthwise-wrong-channels",
    condition="With Helium, an int4 DEPTHWISE_CONV_2D has a depth multiplier of 1.",
    effect="Under GCC 12.2 and QEMU, many such layers get every second channel wrong. The cause is unknown.",
    advice="Use int8 weights for depthwise layers.",
    harm=Harm.UNDEFINED,
    applies=lambda node: node.input(1).type == "int4" and node.options["depth_multiplier"] == 1,
)

UNSET_STRIDE = Hazard(
    id="cmsis-row-depthwise",
    name="helium-1xn-depthwise-overruns-scratch-buffer",
    condition="With Helium, an int8 DEPTHWISE_CONV_2D turns a single row of one channel into several channels, with a"
    " stride that is not a multiple of 4.",
    effect="Its scratch buffer is sized with a stride that is never initialised, and the kernel can write past it.",
    advice="Write the layer as the equivalent CONV_2D.",
    harm=Harm.UNDEFINED,
    applies=lambda node: dispatch.is_along_a_row(node) and dispatch.helium_row(node) is None,
)

_ROW_ADVICE = "Pad or crop the input so that the windows end at its last column, or swap its height and width."

ROW_REJECTED = Hazard(
    id="cmsis-row-halt",
    name="helium-1xn-conv-halts",
    condition="With Helium, a strided convolution along a single row leaves two or more input columns unused, or has"
    " int4 weights and padding on both sides of one window.",
    effect="The routine reports a failure, and an assertion halts the program.",
    advice=_ROW_ADVICE,
    harm=Harm.UNDEFINED,
    applies=_row_is_rejected,
)

ROW_OVERRUN = Hazard(
    id="cmsis-row-overrun",
    name="helium-1xn-conv-out-of-bounds",
    condition="With Helium, a strided and padded int8 convolution along a single row has a right edge that does not"
    " hold one column less than the filter.",
    effect="The last output columns are computed from memory beyond the input or beyond the scratch buffer.",
    advice=_ROW_ADVICE,
    harm=Harm.UNDEFINED,
    applies=_right_edge_overruns,
)

ROW_CUT_SHORT = Hazard(
    id="cmsis-row-last-tap",
    name="helium-1xn-conv-drops-last-tap",
    condition="With Helium, a strided int8 convolution along a single row leaves one input column unused.",
    effect="The last output column loses its last tap.",
    advice=_ROW_ADVICE,
    applies=lambda node: _columns_read(node) is not None,
)

_CONVOLUTION, _DEPTHWISE, _DENSE = (
    reference.OPERATORS[name] for name in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
)

LIBRARY = {
    "CONV_2D": replace(
        _CONVOLUTION,
        checks=(
            *_CONVOLUTION.checks,
            input_rank(0, 4),
            input_rank(1, 4),
            same_rank,
            _batches_and_groups_fit,
            symmetric_int16,
        ),
        asserts=(bias_size_matches,),
        hazards=(IGNORED_GROUPS, ABSENT_BIAS, dimensions.LONG_CONVOLUTION),
    ).tuned(accumulator_bits=accumulator_bits_by_present_bias),
    "DEPTHWISE_CONV_2D": replace(
        _DEPTHWISE,
        checks=(same_type, *_DEPTHWISE.checks, symmetric_int16),
        checks_type_at_load=True,
        asserts=(bias_size_matches, when("float32", reference.has_a_bias)),
        hazards=(reference.BIAS_READ_AS_INT64, ABSENT_BIAS, ODD_INT4_DEPTHWISE, dimensions.LONG_DEPTHWISE),
    ),
    "FULLY_CONNECTED": replace(
        _DENSE,
        checks=(*_DENSE.checks, when("int16", _int16_has_one_scale), symmetric_int16),
        checks_type_at_load=True,
        asserts=(_output_has_rank_2_to_4, when("int8 int16", reference.weights_are_symmetric)),
        hazards=(reference.BIAS_READ_AS_INT64, EARLY_SCRATCH_BUFFER),
    ).tuned(per_tensor_product=np.float32, accumulator_bits=accumulator_bits_by_input),
}

HELIUM = {
    name: replace(
        LIBRARY[name], hazards=(*LIBRARY[name].hazards, ROW_REJECTED, ROW_OVERRUN, ROW_CUT_SHORT, *more)
    ).tuned(columns_read=_columns_read)
    for name, more in (("CONV_2D", ()), ("DEPTHWISE_CONV_2D", (HELIUM_INT4_DEPTHWISE, UNSET_STRIDE)))
}
