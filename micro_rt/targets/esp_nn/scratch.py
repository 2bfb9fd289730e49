"""The scratch buffers of ESP-NN's vector convolutions, which hold copies of weights and inputs padded to registers."""

import math
from collections.abc import Callable, Iterable, Mapping

from micro_rt.model.tensor_types import round_up
from micro_rt.operators.node import Node
from micro_rt.targets.esp_nn.dispatch import VECTOR, Geometry, geometry
from micro_rt.targets.table import Requests


def _area(layer: Geometry, *margins: Iterable[int]) -> int:
    """The pixels of the input with these margins, each of them a height and a width."""
    return math.prod(map(sum, zip(layer.image, *margins, strict=True)))


def _excess(layer: Geometry) -> tuple[int, ...]:
    """By how much a whole stride for each output, and the kernel after that, exceed the input."""
    return tuple(max(0, layer.output[i] * layer.stride[i] + layer.kernel[i] - 1 - layer.image[i]) for i in (0, 1))


def _is_pointwise(layer: Geometry) -> bool:
    return layer.kernel == layer.stride == (1, 1)


def _pointwise(layer: Geometry) -> int:
    """Channels go in eights: a row of them per filter, 16 rows to transpose, and the input if it has to be padded."""
    pixels = _area(layer)
    return round_up(layer.channels, 8) * (layer.filters + 16 * (pixels >= 8) + pixels * (layer.channels % 8 > 0))


def _padded_weights(layer: Geometry) -> int:
    return math.prod(layer.kernel) * round_up(layer.channels, VECTOR) * layer.filters


def _s3_convolution(layer: Geometry) -> int:
    margin, sums = 64, 4 * layer.filters
    if _is_pointwise(layer):
        return margin + _pointwise(layer)
    if layer.gathers_windows:
        return margin + sums + 2 * VECTOR + round_up(layer.window, VECTOR) * (layer.filters + 1)
    aligned_rows = round_up(layer.row, VECTOR) * layer.kernel[0] * layer.filters
    pixels = _area(layer, layer.lead, layer.lead) * any(layer.lead) + _area(layer, _excess(layer)) * any(_excess(layer))
    return margin + sums + _padded_weights(layer) + aligned_rows + pixels * layer.channels


def _p4_convolution(layer: Geometry) -> int:
    margin, sums = 32, 4 * layer.filters
    if _is_pointwise(layer):
        return margin + (_pointwise(layer) if layer.channels >= VECTOR else sums + VECTOR * (layer.filters + 2))
    if layer.row >= VECTOR and not any(layer.lead):
        return margin + sums + _padded_weights(layer)
    if layer.window >= VECTOR:
        return margin + sums + layer.window
    channels = layer.channels if any(layer.lead) else VECTOR
    return margin + sums + _padded_weights(layer) + _area(layer, layer.lead, layer.lead) * channels


def _s3_depthwise_3x3(layer: Geometry) -> int:
    """With 16 channels or more. An input above 40 KiB is padded three rows at a time."""
    if layer.channels % VECTOR:
        pixels = 9 + _area(layer, layer.lead, layer.lead, _excess(layer)) + math.prod(layer.output)
        return 64 + pixels * round_up(layer.channels, VECTOR)
    margins = tuple(2 * each for each in layer.lead) if any(layer.lead) else _excess(layer)
    padded = _area(layer, margins) * layer.channels * any(margins)
    return 16 + layer.window + (padded if padded <= 40 * 1024 else 3 * (layer.image[1] + margins[1]) * layer.channels)


def _s3_depthwise(layer: Geometry) -> int:
    """Most routines widen the weights and the input to int16; above 48 KiB, one of them a kernel's rows at a time."""
    taps, is_plain = math.prod(layer.kernel), layer.multiplier == 1
    widened = 2 * (taps * layer.filters + _area(layer) * layer.channels)
    if is_plain and layer.channels % 8 == 0:
        if layer.kernel == (3, 3):
            return _s3_depthwise_3x3(layer) if layer.channels >= VECTOR else 32 + widened
        strip = 2 * layer.channels * (taps + layer.kernel[0] * layer.image[1])
        return 32 + (widened if widened <= 48 * 1024 else strip)
    if is_plain and layer.channels > 3:
        channels = round_up(layer.channels, 8)
        outputs = round_up(math.prod(layer.output) * channels, VECTOR)
        return 16 + outputs + channels * (2 * (taps + _area(layer)) + 12)
    return 32 + widened * (layer.multiplier % 4 == 0)


_SIZES: Mapping[tuple[str | None, str], Callable[[Geometry], int]] = {
    ("pie-s3", "CONV_2D"): _s3_convolution,
    ("pie-s3", "DEPTHWISE_CONV_2D"): _s3_depthwise,
    ("pie-p4", "CONV_2D"): _p4_convolution,
}


def with_vector_code(generic: Mapping[str, Requests]) -> dict[str, Requests]:
    """Every int8 convolution asks for its buffer, even one that is then left to the reference kernel."""

    def requests(node: Node) -> list[int]:
        size = _SIZES.get((node.cpu.vector_extension, node.name))
        return generic[node.name](node) + ([size(geometry(node))] if size and node.input().type == "int8" else [])

    return {**generic, "CONV_2D": requests, "DEPTHWISE_CONV_2D": requests}
