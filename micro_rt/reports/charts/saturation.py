"""How much of each layer's output sits at its clamps."""

from collections.abc import Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.clamp import Clamp
from micro_rt.files.text import counted
from micro_rt.model.graph import Tensor
from micro_rt.operators.description import LayerDescription
from micro_rt.reports.charts.bars import Bar, BarChart, LayerBars, percentage
from micro_rt.runtime.batch import execute
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import vector_count
from micro_rt.stimuli.vector_set import USER, VectorSet, make_vectors
from micro_rt.targets.verdict import Step

_MOST_VECTORS = 32
_MOST_ELEMENTS = 2**25


def _vectors_to_trace(program: Program) -> int:
    elements = sum(tensor.size for step in program.steps for tensor in step.node.outputs)
    return min(_MOST_VECTORS, max(1, _MOST_ELEMENTS // max(1, elements))) if program.model.inputs else 1


def seeded_saturation(program: Program) -> BarChart | None:
    return saturation_on(program, make_vectors(program, _vectors_to_trace(program)))


def saturation_on(program: Program, vectors: VectorSet) -> BarChart | None:
    """On the user's own vectors, which come first, if there are any."""
    if own := vectors.origins.count(USER):
        return saturation_chart(program, [array[:own] for array in vectors.inputs], "The inputs are your own.")
    return saturation_chart(program, vectors.inputs, "The inputs are seeded, and your data may saturate less or more.")


def saturation_chart(program: Program, inputs: Sequence[Array], origin: str) -> BarChart | None:
    """Of the first few ``inputs``. ``origin`` is a sentence that says what they are. None if no layer clamps."""
    outputs = ((step, tensor) for step in program.steps for tensor in step.node.outputs if tensor.size)
    clamped = [(step, tensor, clamp) for step, tensor in outputs if (clamp := _clamp_of(step, tensor))]
    if not clamped:
        return None
    inputs = [array[: _vectors_to_trace(program)] for array in inputs]
    traces = execute(program, inputs, keep=[tensor.index for _, tensor, _ in clamped]).tensors
    rows = [LayerBars(step.node, tensor, _bars(tensor, traces[tensor.index], clamp)) for step, tensor, clamp in clamped]
    caption = (
        f"The share of each layer's outputs that sit at a clamp, under {program.target}, "
        f"on {counted(vector_count(inputs), 'vector')}. {origin} "
        "A grey bar is a clamp at real zero, where many outputs of a ReLU or a softmax belong."
    )
    return BarChart("Saturation per layer", caption, ["at the lower clamp", "at the upper clamp"], rows, [1, 1])


def _clamp_of(step: Step, tensor: Tensor) -> Clamp | None:
    """The clamp in the layer's KernelData, or else the ends of a quantized type."""
    is_quantized = tensor.dtype.kind in "iu" and tensor.scales.size > 0
    if step.call is None or not (is_quantized or tensor.dtype.kind == "f"):
        return None
    whole = Clamp.spanning(tensor.dtype)
    clamp = LayerDescription(step.call).clamp or whole
    return clamp if is_quantized or clamp != whole else None


def _bars(tensor: Tensor, values: Array, clamp: Clamp) -> list[Bar | None]:
    bars: list[Bar | None] = []
    for limit, colour in ((clamp.low, "below"), (clamp.high, "above")):
        count = int(np.count_nonzero(values == limit))
        tooltip = f"{count:,} of {values.size:,} outputs are {limit:g}"
        colour = "quiet" if limit == tensor.zero_point else colour
        bars.append(Bar(count / values.size, colour, percentage(count, values.size), tooltip) if count else None)
    return bars
