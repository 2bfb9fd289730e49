"""CMSIS-NN's TRANSPOSE_CONV.

An int8 layer of more than 16 input channels, with strides up to 2, runs as a convolution. Any other runs through
``arm_transpose_conv_s8``, which sums in a ring buffer of rows and emits ``stride`` of them per input row.
"""

from dataclasses import replace
from functools import lru_cache
from itertools import accumulate

from micro_rt.model.graph import Subgraph
from micro_rt.model.tensor_types import round_up
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if
from micro_rt.operators.transpose_conv import BIAS, IMAGE, transposed_window
from micro_rt.targets.cmsis_nn import dimensions, dispatch
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.history import bugs
from micro_rt.targets.table import ARENA_ALIGNMENT
from micro_rt.targets.tflm.transpose_conv import OPERATORS


def _uses_ring_buffer(node: Node) -> bool:
    x = node.input(IMAGE)
    return x.type == "int8" and dispatch.sums_in_ring(transposed_window(node).stride, x.shape[3])


def _ring_covers_output(node: Node) -> None:
    if _uses_ring_buffer(node):
        x, y, window = node.input(IMAGE), node.output, transposed_window(node)
        for extent, wanted, size, stride, padding in zip(
            x.shape[1:3], y.shape[1:3], window.size, window.stride, window.padding, strict=True
        ):
            modelled_only_if(padding + wanted <= (extent - 1) * stride + max(size, stride), f"{x} does not cover {y}")
        modelled_only_if(
            window.padding[0] <= x.shape[1] * window.stride[0], f"the top padding exceeds the upscaled height of {x}"
        )


def _overruns_scratch(node: Node) -> bool:
    if not _uses_ring_buffer(node):
        return False
    window = transposed_window(node)
    reserved, used = (
        dispatch.ring_bytes(window, node.input(IMAGE).shape[2], node.output.shape[3], stride)
        for stride in window.stride
    )
    return used > round_up(reserved, ARENA_ALIGNMENT)


def _emits_extra_rows(node: Node) -> bool:
    window = transposed_window(node)
    return (
        _uses_ring_buffer(node)
        and node.input(IMAGE).shape[1] * window.stride[0] - window.padding[0] > node.output.shape[1]
    )


def _extra_rows_can_hit_data(node: Node) -> bool:
    """The next image of the batch, or a tensor that is alive while the layer runs and is needed afterwards."""
    index = node.operator.index
    return node.output.shape[0] > 1 or node.subgraph_index > 0 or _last_uses(node.subgraph)[index] > index


@lru_cache(maxsize=8)
def _last_uses(graph: Subgraph) -> list[int]:
    """For each operator, the last one to read a tensor that came before it. Outputs are read after them all."""
    last = {index: readers[-1].index for index, readers in graph.readers.items()}
    last |= dict.fromkeys(graph.outputs, len(graph.operators))
    written = (graph.inputs, *(operator.outputs for operator in graph.operators))
    return list(accumulate((max((last.get(index, 0) for index in each), default=0) for each in written), max))


IGNORED_ACTIVATION = replace(
    bugs.IGNORED_ACTIVATION,
    id="cmsis-transpose-conv-activation",
    name="transpose-conv-ignores-activation",
    advice="Make the activation a separate operator.",
)

SCRATCH_OVERRUN = Hazard(
    id="cmsis-transpose-conv-scratch",
    name="transpose-conv-overruns-scratch-buffer",
    condition="An int8 TRANSPOSE_CONV has a horizontal stride above both its filter's width and its vertical stride.",
    effect="Its scratch buffer is sized with the vertical stride, and the kernel writes past it.",
    advice="Widen the filter to the stride with zeros.",
    applies=_overruns_scratch,
    harm=Harm.UNDEFINED,
)

EXTRA_ROWS = Hazard(
    id="cmsis-transpose-conv-rows",
    name="transpose-conv-writes-past-output",
    condition="An int8 TRANSPOSE_CONV has fewer output rows than input rows times the stride, less the top padding.",
    effect="The kernel writes the missing rows too, past its output. No other tensor is in use at that time.",
    advice="Give the output all those rows, and slice it afterwards.",
    applies=lambda node: _emits_extra_rows(node) and not _extra_rows_can_hit_data(node),
)

EXTRA_ROWS_OVER_DATA = replace(
    EXTRA_ROWS,
    id="cmsis-transpose-conv-overwrite",
    name="transpose-conv-overwrites-live-tensor",
    effect="The kernel writes the missing rows too, where the batch's next image or a tensor in use may lie.",
    applies=lambda node: _emits_extra_rows(node) and _extra_rows_can_hit_data(node),
    harm=Harm.UNDEFINED,
)

MISSING_BIAS = Hazard(
    id="cmsis-transpose-conv-bias",
    name="int16-transpose-conv-reads-null-bias",
    condition="An int16 TRANSPOSE_CONV has no bias.",
    effect="The bias's type is read through a null pointer.",
    advice="Give the layer a bias of zeros.",
    applies=lambda node: node.input(IMAGE).type == "int16" and node.optional(BIAS) is None,
    harm=Harm.UNDEFINED,
)

_REFERENCE = OPERATORS["TRANSPOSE_CONV"]

LIBRARY = {
    "TRANSPOSE_CONV": replace(
        _REFERENCE,
        run_checks=(_ring_covers_output,),
        hazards=(
            *_REFERENCE.hazards,
            MISSING_BIAS,
            dimensions.LONG_CONVOLUTION,
            SCRATCH_OVERRUN,
            EXTRA_ROWS_OVER_DATA,
            EXTRA_ROWS,
            IGNORED_ACTIVATION,
        ),
    ).tuned(applies_activation=False)
}
