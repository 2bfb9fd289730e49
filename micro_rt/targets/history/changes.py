"""What changed in TFLM's reference kernels, and when."""

from dataclasses import replace  # noqa: I001
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from micro_rt.errors import UndefinedResultError
from micro_rt.operators.decode import Method
from micro_rt.operators.node import Node
from micro_rt.operators.weighted import accumulator_bits_by_input, accumulator_bits_by_present_bias
from micro_rt.targets.checks import input_rank, same_rank, same_shape, same_type, when
from micro_rt.targets.compression import without_compression
from micro_rt.targets.declaration import Runtime
from micro_rt.targets.edits import (
    Edit, asserted, checked, checked_as_it_runs, common_check, edit, hazard, lacking, model_check, scratch, setting,
    spared, together, unchecked,
)  # fmt: skip
from micro_rt.targets.elementwise import converts
from micro_rt.targets.history import bugs
from micro_rt.targets.options import with_scales_in
from micro_rt.targets.table import Table
from micro_rt.targets.tflm import (
    TFLM,
    conversions,
    decode,
    joining,
    loading,
    movement,
    pooling,
    shapes,
    signal,
    weighted,
)
from micro_rt.targets.tflm.common import symmetric_int16
from micro_rt.targets.tflm.scratch import sums


class Change(NamedTuple):
    """A change of upstream's: the first day that has it, its commit, and how the runtime differed ``before`` it."""

    day: str
    commit: str
    before: Edit


def _on(day: str, commit: str, *before: Edit) -> Change:
    return Change(day, commit, together(*before))


_COMPARISONS = "EQUAL NOT_EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL"
_POOLS = "AVERAGE_POOL_2D MAX_POOL_2D"
_DENSE = "FULLY_CONNECTED"
_LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"
_NO_BOOL = conversions.CAST_TYPES.removesuffix(" bool")

# fmt: off
CHANGES = (
    # Some time after 2026-08-20. The day is that of the first wheel known to have them.
    _on("2026-10-23", "8f6596d",
        edit("CAST", run_checks=(converts(dict.fromkeys(conversions.CAST_TYPES.split(), _NO_BOOL)),)),
        edit("CAST", asserts=(same_rank, same_shape)), setting("CAST", saturates=False),
        unchecked("SPACE_TO_DEPTH", movement.block_is_positive, instead=bugs.block_is_not_zero),
        setting(_LSTM, clips_nan=True),
        hazard("GATHER", bugs.GATHER_INDEX, checked=False),
        setting("DIV", refuses_zero_in=()), unchecked("SignalRfft", signal.row_fits_fft)),
    _on("2026-10-13", "7b49bf8", partial(with_scales_in, np.float32)),
    _on("2026-08-12", "ff3209d", checked_as_it_runs("SELECT_V2", bugs.broadcasts_up_to(5))),
    _on("2026-07-01", "fbda8b8",
        checked_as_it_runs(f"{_COMPARISONS} FLOOR_DIV FLOOR_MOD LOGICAL_AND LOGICAL_OR", bugs.broadcasts_up_to(4)),
        checked_as_it_runs("SQUARED_DIFFERENCE", when("float32 int32", bugs.broadcasts_up_to(4))),
        checked_as_it_runs("PRELU", when("int8 int16", bugs.broadcasts_up_to(4, always=True))),
        checked_as_it_runs("DIV MAXIMUM MINIMUM", bugs.broadcasts_up_to(5))),
    _on("2026-07-01", "e142972", model_check(loading.has_no_tensor_of("float8_e4m3fn", "float8_e5m2"))),
    _on("2026-06-16", "7ca66d1",
        hazard(f"CONV_2D {_DENSE}", bugs.NARROW_SUMS, accumulator_bits=bugs.narrow_unless_asked)),
    _on("2026-05-06", "cf8c42a", setting("CONV_2D", accumulator_bits=accumulator_bits_by_present_bias)),
    _on("2026-04-09", "51bee03", setting(_DENSE, accumulator_bits=accumulator_bits_by_present_bias)),
    _on("2026-04-09", "c36885e", hazard("BATCH_MATMUL", bugs.MERGED_BATCHES)),
    _on("2026-03-31", "f97216c",
        setting("LEAKY_RELU", signed_mantissa=True), asserted("LEAKY_RELU", when("int8 int16", bugs.alpha_can_round))),
    _on("2026-02-10", "5b93e5b", hazard("TRANSPOSE_CONV", bugs.IGNORED_ACTIVATION, applies_activation=False)),
    _on("2026-02-10", "ef48280", hazard("RESIZE_NEAREST_NEIGHBOR", bugs.IGNORED_HALF_PIXELS, half_pixels=False)),
    _on("2026-01-16", "0efdd51", hazard("MEAN SUM", bugs.MANY_AXES), scratch("MEAN SUM", sums)),
    _on("2026-01-08", "ef382bd", lacking("REDUCE_ALL")),
    _on("2025-11-10", "b8c7ecc",
        edit("CAST", other_types=UndefinedResultError, run_checks=(bugs.casts_silently_to(_NO_BOOL),))),
    _on("2025-11-10", "62cbc8e", lacking("DYNAMIC_UPDATE_SLICE")),
    _on("2025-10-31", "a94423c", checked("TFLM_DECODE", decode.has_method(Method.LOOKUP, Method.PRUNING))),
    _on("2025-10-23", "ecf58d7", checked("TFLM_DECODE", decode.has_method(Method.LOOKUP))),
    _on("2025-10-17", "d96fe66", lacking("TFLM_DECODE")),
    _on("2025-09-09", "aa6e625", lacking("PRELU", "int16")),
    _on("2025-08-22", "8eb17a7", common_check(loading.outputs_are_static, was=loading.outputs_are_assumed_static)),
    _on("2025-08-20", "7a7a3de", lacking("PACK", "int16")),
    _on("2025-08-08", "2b3f8d0",
        unchecked("FILL", shapes.CONSTANT_DIMS),
        unchecked("BROADCAST_TO EXPAND_DIMS", shapes.CONSTANT_SHAPE, instead=bugs.later_inputs_are_there),
        unchecked("STRIDED_SLICE TRANSPOSE", movement.indexes_are_constant, instead=bugs.later_inputs_are_there)),
    _on("2025-08-05", "3d4cdc1", lacking("REDUCE_MIN")),
    # The wheel is built with it. A firmware could be from December 2024 on.
    _on("2025-08-04", "9f409bb", without_compression),
    _on("2025-07-10", "41a9c8a", lacking("REVERSE_V2")),
    _on("2025-06-04", "686df2d", lacking("SUB", "int32")),
    _on("2025-06-03", "0bf2956", asserted("DIV", when("int8", bugs.zero_points_above_minus_128))),
    _on("2025-04-04", "12cd995", unchecked(_POOLS, pooling.KEEPS_QUANTIZATION), hazard(_POOLS, bugs.POOL_NOT_RESCALED)),
    _on("2025-03-21", "b78bb7e", lacking("RELU", "int16")),
    _on("2025-03-17", "39209b4",
        lacking("GREATER TRANSPOSE UNPACK", "int16"), spared("GREATER", "tflm-greater-int16"),
        spared(_DENSE, bugs.NARROW_SUMS.id),
        hazard(_DENSE, weighted.BIAS_READ_AS_INT64, accumulator_bits=accumulator_bits_by_input),
        checked(_DENSE, bugs.ONE_INT16_SCALE)),
    _on("2025-01-07", "10ebaab", checked(_DENSE, bugs.PER_CHANNEL_RANK)),
    _on("2024-12-16", "50e7e5d", unchecked("CONCATENATION", joining.KEEPS_INT8_QUANTIZATION, symmetric_int16)),
    _on("2024-12-16", "b1d8a08", checked("DEPTHWISE_CONV_2D", bugs.frees_the_bias)),
    _on("2024-09-27", "47b5450", unchecked(_DENSE, bugs.PER_CHANNEL_RANK, instead=bugs.ONE_INT8_SCALE)),
    _on("2024-09-26", "ef2179c", lacking("RELU6", "int16")),
    _on("2024-09-23", "ce26927", model_check(loading.has_no_tensor_of("uint16"))),
    _on("2024-09-09", "19aaea8", lacking("MAXIMUM MINIMUM", "int16")),
    _on("2024-05-29", "71fba59",
        unchecked(_DENSE, bugs.ONE_INT8_SCALE, bugs.ONE_INT16_SCALE),
        unchecked(_DENSE, weighted.DENSE_SCALES, instead=when("int8 int16", weighted.first_bias_scale_matches)),
        hazard(_DENSE, bugs.FIRST_SCALE_ONLY, first_scale_only=True)),
    _on("2024-05-24", "be11bd7", lacking("EXPAND_DIMS", "int16")),
    _on("2024-05-09", "5e4e51b", hazard("TRANSPOSE_CONV", bugs.NULL_BIAS)),
    _on("2024-04-12", "f99fcf8", scratch("SignalRfft", lambda node: [])),
    _on("2024-03-18", "98de885", model_check(loading.has_no_tensor_of("bfloat16"))),
    _on("2024-01-22", "324ae1e", lacking("CAST", "bool")),
    # The wheel registers them. A firmware could do so itself from 2023-09-06 and 2023-05-29 on.
    _on("2024-01-10", "85e19dd", lacking("BATCH_MATMUL EMBEDDING_LOOKUP")),
    _on("2023-11-30", "2f97d82", edit("REDUCE_MAX", run_checks=(same_type, when("int8", bugs.only_scales_compared)))),
    _on("2023-10-02", "6da4e75", lacking("DIV", "int32")),
    _on("2023-10-02", "13564c7", edit("CAST", run_checks=(bugs.casts_silently_to("float32 int8 int16 int32"),))),
    _on("2023-09-25", "6b43adc", checked_as_it_runs("SUB", bugs.broadcasts_up_to(5))),
    _on("2023-09-05", "87b99b2", checked_as_it_runs("MUL", bugs.broadcasts_up_to(4))),
    _on("2023-08-24", "17987e1",
        spared("CONV_2D", bugs.NARROW_SUMS.id), hazard("CONV_2D", bugs.NULL_BIAS),
        asserted("CONV_2D", bugs.bias_is_present)),
    _on("2023-08-23", "e01fdf0", lacking("SignalPCAN")),
    _on("2023-08-01", "a7846a1", lacking("DEPTHWISE_CONV_2D", "int16"), spared("DEPTHWISE_CONV_2D", "tflm-int32-bias")),
    _on("2023-07-25", "e2cdefd",
        lacking("SignalFilterBank SignalFilterBankLog SignalFilterBankSpectralSubtraction SignalFilterBankSquareRoot")),
    _on("2023-07-20", "55037d2", lacking("SignalIrfft")),
    _on("2023-07-19", "70aed11", lacking("SignalFftAutoScale")),
    _on("2023-07-13", "8ee06dc", lacking("SignalEnergy")),
    _on("2023-07-12", "296b818", lacking("SignalDelay SignalStacker")),
    _on("2023-07-11", "597ccf7", lacking("SignalFramer SignalOverlapAdd")),
    _on("2023-06-21", "f22888a", lacking("SignalRfft")),
    _on("2023-06-14", "925909c", lacking("SignalWindow")),
    _on("2023-06-01", "78b4040", checked("SELECT_V2", bugs.selects_several_elements)),
    _on("2023-04-18", "b7a857e", setting("MEAN", truncates_if_unscaled=True)),
    _on("2023-04-16", "8e73251", setting(_LSTM, gate_scale=float(np.float32(0.00003051757)))),  # 2^-15, cut short
    _on("2023-04-06", "01330ce", checked("CONCATENATION", input_rank(0, 0, 5))),
    _on("2023-04-06", "1022aa9", checked_as_it_runs("ADD SQUARED_DIFFERENCE", bugs.broadcasts_up_to(4))),
    _on("2023-03-30", "e87b788", lacking("ADD", "int32"), spared("ADD", "tflm-int32-add-activation")),
    _on("2023-03-22", "69ada11", lacking("SLICE", "bool")),
    _on("2023-03-08", "5978ecb", bugs.hybrid_unnoticed("DEPTHWISE_CONV_2D")),
    _on("2023-03-06", "a4dc639",
        lacking("SQUARED_DIFFERENCE", "int16"),
        checked("SQUARED_DIFFERENCE", when("int8", bugs.squared_difference_scales_down))),
    _on("2023-03-02", "cf34a2a", lacking("RSQRT", "int16")),
    _on("2023-03-01", "6bc110c", setting("MEAN", in_float=True), hazard("SUM", bugs.WRAPPING_SUM, in_float=True)),
    _on("2023-03-01", "dd85647", hazard(_LSTM, bugs.SHIFTED_CELL, shifts_cell=True)),
    _on("2023-03-01", "8f982cd", bugs.hybrid_unnoticed(_DENSE)),
)
"""The newest first. They go back to 2023-02-27."""
# fmt: on


@cache
def tflm_as_of(day: str) -> Runtime:
    """TFLM at the end of a day such as ``2026-07-15``, without assertions. The caller gives it its own name."""
    runtime = TFLM
    for change in (each for each in CHANGES if each.day > day):
        earlier = change.before(runtime)
        arrival = partial(_arrival, change.day, earlier.operators, runtime.operators)
        runtime = replace(earlier, advice=(*earlier.advice, arrival))
    return runtime


def _arrival(day: str, before: Table, after: Table, node: Node) -> str | None:
    """Advice for an operator or a type that a change brought."""
    return f"TFLM has a kernel for it from {day} on" if _takes(after, node) and not _takes(before, node) else None


def _takes(table: Table, node: Node) -> bool:
    entry = table.get(node.name)
    return entry is not None and ((x := node.optional(entry.main_input)) is None or entry.takes(x.type))
