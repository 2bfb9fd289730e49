"""One output element of one layer, stage by stage.

The kernel itself computes the element. The stages are then retraced with the kernel's own primitives, and must end in
the same bits.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from micro_kernels.operators import (
    arithmetic,
    batch_matmul,
    circular_buffer,
    conversions,
    detection,
    fixed_point_softmax,
    float_softmax,
    pooling,
    quantized_arithmetic,
    reducers,
    table_softmax,
    transpose_conv,
    weighted,
)
from micro_kernels.primitives.arrays import Array
from micro_rt.bits import is_masked
from micro_rt.errors import InputError, UndefinedResultError
from micro_rt.operators.call import Kernel
from micro_rt.runtime.observation import Observation
from micro_rt.workbench.explanation import elementwise, signal, sums, taps
from micro_rt.workbench.explanation.boxes import detected
from micro_rt.workbench.explanation.slots import shifted
from micro_rt.workbench.explanation.softmax import softmax
from micro_rt.workbench.explanation.stages import Explanation, Index, bracketed, index_in
from micro_rt.workbench.explanation.text import explanation_lines

__all__ = ["Explanation", "explain", "explanation_lines"]

_RETRACERS: dict[Kernel, Callable[[Explanation], None]] = {
    weighted.weighted: partial(sums.weighted_sum, taps.convolution_pairs),
    weighted.float_weighted: partial(sums.weighted_sum, taps.convolution_pairs),
    transpose_conv.transpose_conv: partial(sums.weighted_sum, taps.transpose_conv_pairs),
    transpose_conv.float_transpose_conv: partial(sums.weighted_sum, taps.transpose_conv_pairs),
    batch_matmul.batch_matmul: partial(sums.weighted_sum, taps.matmul_pairs),
    pooling.average_pool: sums.average_pool,
    pooling.max_pool: sums.max_pool,
    pooling.l2_pool: sums.l2_pool,
    reducers.quantized_sum: sums.quantized_sum,
    reducers.mean: sums.float_mean,
    quantized_arithmetic.quantized_add: partial(elementwise.rescaled_pair, operator.add, "a + b"),
    quantized_arithmetic.quantized_subtract: partial(elementwise.rescaled_pair, operator.sub, "a - b"),
    quantized_arithmetic.quantized_squared_difference: partial(
        elementwise.rescaled_pair, lambda a, b: (a - b) ** 2, "(a - b)**2"
    ),
    quantized_arithmetic.shifted_add: partial(elementwise.shifted_pair, operator.add, "a + b"),
    quantized_arithmetic.shifted_subtract: partial(elementwise.shifted_pair, operator.sub, "a - b"),
    quantized_arithmetic.quantized_multiply: elementwise.quantized_multiply,
    arithmetic.add: partial(elementwise.plain_pair, operator.add, "a + b"),
    arithmetic.subtract: partial(elementwise.plain_pair, operator.sub, "a - b"),
    arithmetic.multiply: partial(elementwise.plain_pair, operator.mul, "a * b"),
    conversions.quantize: elementwise.quantize,
    conversions.dequantize: elementwise.dequantize,
    conversions.requantize: elementwise.requantize,
    fixed_point_softmax.fixed_point_softmax: softmax,
    table_softmax.table_softmax: softmax,
    float_softmax.softmax: softmax,
    float_softmax.unchecked_softmax: softmax,
    circular_buffer.circular_buffer: shifted,
    detection.detection_postprocess: detected,
    **signal.RETRACERS,
}


def explain(seen: Observation, element: int | Index | None = None) -> Explanation:
    """``element`` is an index per axis of the first output, or a flat one that runs on through all outputs.

    By default it is the first one that is neither the least nor the greatest, since a clamp hides all roundings.
    """
    position, index = _locate(seen.outputs, _first_unclamped(seen.outputs) if element is None else element)
    if is_masked(seen.outputs[position]) and np.ma.getmaskarray(seen.outputs[position])[(0, *index)]:
        where = f"element {bracketed(index)} of output {position}"
        raise UndefinedResultError(f"{where} has no defined value in this vector: it comes from unwritten memory")
    inputs = [None if each is None else np.asarray(each) for each in seen.inputs]
    calc = Explanation(seen.call, inputs, np.asarray(seen.outputs[position]), index, position)
    if retrace := _RETRACERS.get(seen.call.kernel):
        with np.errstate(all="ignore"):
            retrace(calc)
    last = calc.stages[-1].value if calc.stages else calc.value
    if str(last) != str(calc.value):  # tells -0 from 0, and no NaN from another
        raise RuntimeError(f"the stages shown end in {last}, but the kernel gives {calc.value}")
    return calc


def _first_unclamped(outputs: Sequence[Array]) -> int:
    if not outputs or not outputs[0].size or outputs[0].dtype.kind not in "iuf":
        return 0
    is_inside = (outputs[0] > outputs[0].min()) & (outputs[0] < outputs[0].max())
    return int(np.argmax(np.ma.filled(1 + is_inside, 0)))


def _locate(outputs: Sequence[Array], element: int | Index) -> tuple[int, Index]:
    shapes, total = [array.shape[1:] for array in outputs], sum(array.size for array in outputs)
    if not total:
        raise InputError("the layer has no output values to explain")
    if isinstance(element, tuple):
        if len(element) == len(shapes[0]) and all(0 <= at < size for at, size in zip(element, shapes[0], strict=True)):
            return 0, element
        raise InputError(f"there is no element {bracketed(element)} in an output of the shape {bracketed(shapes[0])}")
    rest = element
    for position, array in enumerate(outputs):
        if 0 <= rest < array.size:
            return position, index_in(shapes[position], rest)
        rest -= array.size
    raise InputError(f"there is no element {element}: the layer's elements are 0 to {total - 1}")
