"""ESP-NN's vector code for the ESP32-S3 and P4, as derived from its source. Nothing was run on either.

Outside the hazards here, it computes what the portable C does.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from micro_kernels.primitives import cpu
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if
from micro_rt.targets.declaration import Runtime
from micro_rt.targets.edits import checked_as_it_runs, hazard, together
from micro_rt.targets.esp_nn.dispatch import VECTOR, Geometry, geometry, runs_in_library
from micro_rt.targets.esp_nn.library import OVERFLOWING_ROUNDING
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Table

CPUS = {
    "esp32-s3": replace(cpu.XTENSA, name="esp32-s3", vector_extension="pie-s3"),
    "esp32-p4": replace(cpu.CPUS["rv32imafc"], name="esp32-p4", vector_extension="pie-p4"),
}
_UNSEEN = " This is read from the source, not seen on the chip."


def _derived(applies: Callable[[Node], object], effect: str, **texts: Any) -> Hazard:
    def in_library(node: Node) -> object:
        return runs_in_library(node) and applies(node)

    effect += _UNSEEN
    return Hazard(**texts, effect=effect, applies=in_library, harm=Harm.UNDEFINED, derived=True)


def _by_geometry(applies: Callable[[Geometry], object], **texts: str) -> Hazard:
    return _derived(lambda node: applies(geometry(node)), **texts)


def _outgrows_scratch(layer: Geometry) -> bool:
    if layer.kernel != (3, 3) or layer.multiplier != 1 or layer.channels % VECTOR:
        return False
    if any(layer.lead):
        return not all(layer.lead)
    padded = tuple(outputs * stride + 2 for outputs, stride in zip(layer.output, layer.stride, strict=True))
    return padded != layer.image and math.prod(padded) * layer.channels > 40 * 1024


def _pads_strips_wrongly(layer: Geometry) -> bool:
    in_strips = math.prod(layer.image) * layer.channels + layer.window > 24 * 1024
    is_vectorized = layer.kernel != (3, 3) and layer.multiplier == 1 and layer.channels % 8 == 0
    return is_vectorized and in_strips and layer.padding[0] > 0 and layer.zero_point != 0


def _has_unaligned_rows(alignment: int, shortest: int, node: Node) -> bool:
    row = node.input(1 if node.name == "FULLY_CONNECTED" else 0).shape[-1]
    return shortest < row < node.input().size and row % alignment != 0


_MISREAD_ROWS = "Vector loads drop the low bits of an address, so the later rows are read from the wrong place."
_OR_ANSI = "or build with CONFIG_NN_ANSI_C."
_PAD_FIRST = f"PAD the input and convolve with VALID padding, {_OR_ANSI}"

_S3_EDGE = _by_geometry(
    lambda layer: any(layer.lead) and any(each % 2 for each in layer.padding) and not layer.gathers_windows,
    id="esp-s3-uneven-padding",
    name="s3-conv-wrong-with-uneven-padding",
    condition="An int8 CONV_2D has padding before the first row or column, and an odd total padding on either axis."
    " A filter whose rows hold fewer than 16 values, and which holds 16 or more in all, is spared.",
    effect="Both sides get the padding of the first, so the last row or column is wrong.",
    advice=_PAD_FIRST,
)

_S3_SMALL_INPUT = _by_geometry(
    lambda layer: (
        layer.gathers_windows
        and any(layer.image[i] < layer.kernel[i] and layer.stride[i] > 1 and not layer.lead[i] for i in (0, 1))
    ),
    id="esp-s3-small-input",
    name="s3-conv-wrong-on-input-below-filter",
    condition="Along one axis, an int8 CONV_2D has a stride, an input smaller than its filter, and padding only after"
    " it. The filter's rows hold fewer than 16 values, and it holds 16 or more in all.",
    effect="The window is copied without regard to the padding.",
    advice=_PAD_FIRST,
)

_S3_TRUNCATION = _by_geometry(
    lambda layer: layer.kernel == layer.stride == (1, 1) and layer.channels % 8 == 0 and math.prod(layer.image) >= 8,
    id="esp-s3-skip-nudge",
    name="s3-pointwise-conv-truncates",
    condition="An int8 1x1 CONV_2D of stride 1 has 8 or more positions, and input channels divisible by 8.",
    effect="The high product is truncated and not rounded, so some outputs are a step off.",
    advice="Build without CONFIG_NN_SKIP_NUDGE.",
)

_S3_SCRATCH = _by_geometry(
    _outgrows_scratch,
    id="esp-s3-depthwise-scratch",
    name="s3-depthwise-overruns-scratch-buffer",
    condition="An int8 3x3 DEPTHWISE_CONV_2D has a depth multiplier of 1 and channels divisible by 16. It has padding"
    " before the input on one axis only, or on neither while it is strided and its padded input exceeds 40 KiB.",
    effect="The kernel writes past its scratch buffer.",
    advice=f"Use a number of channels that 16 does not divide, {_OR_ANSI}",
)

_S3_STRIPS = _by_geometry(
    _pads_strips_wrongly,
    id="esp-s3-depthwise-padding",
    name="s3-large-depthwise-pads-with-zero-point",
    condition="An int8 DEPTHWISE_CONV_2D that is not 3x3 has padding rows, a depth multiplier of 1, channels divisible"
    " by 8, an input zero point other than 0, and more than 24,576 values in input and filter.",
    effect="The padding rows hold the negated zero point instead of 0.",
    advice=_PAD_FIRST,
)

_S3_DENSE_ROWS = _derived(
    partial(_has_unaligned_rows, 8, 8),
    id="esp-s3-dense-rows",
    name="s3-fully-connected-misaligns-rows",
    condition="An int8 FULLY_CONNECTED has several rows of input, and a depth above 8 that 8 does not divide.",
    effect=_MISREAD_ROWS,
    advice=f"Pad the depth to a multiple of 8, {_OR_ANSI}",
)

_S3_SOFTMAX_ROWS = _derived(
    partial(_has_unaligned_rows, VECTOR, 32),
    id="esp-s3-softmax-rows",
    name="s3-softmax-misaligns-rows",
    condition="An int8 SOFTMAX has several rows, of a length above 32 that 16 does not divide.",
    effect=_MISREAD_ROWS,
    advice=f"Run one row at a time, {_OR_ANSI}",
)

_P4_CHANNELS = _by_geometry(
    lambda layer: layer.multiplier == 1 and layer.channels > 256,
    id="esp-p4-depthwise-channels",
    name="p4-depthwise-drops-bias-above-256-channels",
    condition="An int8 DEPTHWISE_CONV_2D has a depth multiplier of 1 and more than 256 channels.",
    effect="The bias and the input's zero point are left out.",
    advice=f"SPLIT the channels into groups of at most 256, {_OR_ANSI}",
)

_P4_SCRATCH = _by_geometry(
    lambda layer: any(layer.lead) and layer.window < VECTOR,
    id="esp-p4-conv-scratch",
    name="p4-small-conv-overruns-scratch-buffer",
    condition="An int8 CONV_2D has padding before the first row or column, and a filter of fewer than 16 values, as a"
    " 3x3 one on a single channel is.",
    effect="The kernel writes past its scratch buffer.",
    advice=_PAD_FIRST,
)

_P4_LAST_ROW = _by_geometry(
    lambda layer: layer.kernel[0] == 2 and layer.padding[0] and not any(layer.lead) and layer.row >= VECTOR,
    id="esp-p4-last-row",
    name="p4-conv-wrong-last-row",
    condition="An int8 CONV_2D has a filter of two rows that each hold 16 or more values, and padding below the input"
    " but none above or left of it.",
    effect="The last row of the output is wrong.",
    advice=_PAD_FIRST,
)

_P4_ROUNDING = replace(
    OVERFLOWING_ROUNDING,
    id="esp-p4-rounding-overflow",
    name="p4-depthwise-requantization-overflows",
    condition="An int8 DEPTHWISE_CONV_2D of 8 or more channels and a depth multiplier of 1 has a sum near the largest"
    " int32.",
    effect=OVERFLOWING_ROUNDING.effect + _UNSEEN,
    derived=True,
    applies=lambda node: node.input().shape[3] == node.output.shape[3] >= 8 and OVERFLOWING_ROUNDING.applies(node),
)

_WINDOWED = "CONV_2D DEPTHWISE_CONV_2D AVERAGE_POOL_2D MAX_POOL_2D"
_HAZARDS = {
    "pie-s3": together(
        *(hazard("CONV_2D", each) for each in (_S3_EDGE, _S3_SMALL_INPUT)),
        *(hazard("DEPTHWISE_CONV_2D", each) for each in (_S3_SCRATCH, _S3_STRIPS)),
        hazard("FULLY_CONNECTED", _S3_DENSE_ROWS),
        hazard("SOFTMAX", _S3_SOFTMAX_ROWS),
    ),
    "pie-p4": together(
        *(hazard("CONV_2D", each) for each in (_P4_SCRATCH, _P4_LAST_ROW)),
        *(hazard("DEPTHWISE_CONV_2D", each) for each in (_P4_CHANNELS, _P4_ROUNDING)),
    ),
}


def _sizes_fit_16_bits(node: Node) -> None:
    tensors, limit = (node.input(), node.output), 2**16 if node.name == "FULLY_CONNECTED" else 2**15
    longest = max((size for each in (*tensors, *node.inputs[1:2]) if each for size in each.shape), default=0)
    modelled_only_if(longest < limit or not runs_in_library(node), f"an axis of {longest} may overflow its vector code")


def tables(generic: Runtime) -> dict[str | None, Table]:
    """The runtime's table for each vector extension."""
    limited = checked_as_it_runs(f"{_WINDOWED} FULLY_CONNECTED", _sizes_fit_16_bits)(generic)
    return {extension: add(limited).operators for extension, add in _HAZARDS.items()}


def skip_nudge(runtime: Runtime) -> Runtime:
    """What ``CONFIG_NN_SKIP_NUDGE`` changes in the vector code alone."""
    hazards = runtime.operators["CONV_2D"].hazards
    if _S3_EDGE in hazards:
        return hazard("CONV_2D", _S3_TRUNCATION)(runtime)
    return hazard("FULLY_CONNECTED", OVERFLOWING_ROUNDING)(runtime) if _P4_SCRATCH in hazards else runtime
