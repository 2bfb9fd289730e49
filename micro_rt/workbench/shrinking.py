"""From a layer on which a kernel fails to a small one on which it still does.

The search is greedy: it takes the first simpler case that fails, and goes on from there. Whether a candidate is a
valid layer is left to the target.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from micro_kernels.operators.weighted import WeightedParams, accumulate
from micro_kernels.primitives.arrays import Array
from micro_rt.errors import MicroRtError
from micro_rt.model.graph import Quantization, Tensor
from micro_rt.runtime.program import prepare
from micro_rt.targets.names import Target
from micro_rt.workbench.case import POOLS, LayerCase
from micro_rt.workbench.explanation.stages import Index

_ATTEMPTS = 600
_AXES = {
    "CONV_2D": (("nhwi", "oyxi", "o"), "n..o"),
    "DEPTHWISE_CONV_2D": (("nhwo", ".yxo", "o"), "n..o"),
    "FULLY_CONNECTED": (("ni", "oi", "o"), "no"),
    **dict.fromkeys(POOLS, (("nhwo",), "n..o")),
}
"""A letter for each axis of the inputs and of the output. Axes with one letter are cut together."""
_ORDER = "onihwyx"
_PLAIN_OPTIONS = {
    "fused_activation_function": "NONE", "padding": "VALID", "stride_h": 1, "stride_w": 1, "dilation_h_factor": 1,
    "dilation_w_factor": 1, "filter_height": 1, "filter_width": 1, "beta": 1.0,
}  # fmt: skip


def shrink(case: LayerCase, target: Target, failure: Callable[[LayerCase], Index | None]) -> LayerCase | None:
    """``failure`` gives an element at which a case fails. None results if the first case does not."""
    if (index := failure(case)) is None:
        return None
    attempts, has_changed = _ATTEMPTS, True
    while has_changed:
        has_changed = False
        for moves in (_smaller, _simpler_options, _simpler_values):
            while attempts > 0:
                for candidate in _keeping_the_sum(case, index, moves(case), target):
                    attempts -= 1
                    if (found := failure(candidate)) is not None or attempts == 0:
                        break
                else:
                    break
                if found is not None:
                    case, index, has_changed = candidate, found, True
    return case


def _smaller(case: LayerCase) -> Iterator[LayerCase]:
    if case.operator == "FULLY_CONNECTED" and (case.input(0).rank, case.outputs[0].rank) != (2, 2):
        units, depth = case.input(1).shape[-2:]
        rows = case.values(0).reshape(-1, depth)
        flat = case.with_values(0, rows).with_output_shape((len(rows), units))
        yield replace(flat, options={**case.options, "keep_num_dims": False})
        return
    inputs, output = _axes(case)
    labelled = [
        (tensor, axes) for tensor, axes in zip((case.outputs[0], *case.inputs), (output, *inputs), strict=False)
    ]
    for letter in sorted(set("".join(inputs)) - {"."}, key=_ORDER.find):
        extents = [tensor.shape[axes.index(letter)] for tensor, axes in labelled if tensor and letter in axes]
        units = min((extent for extent in extents if extent > 1), default=1)
        for start, stop in _parts(units):
            cut = [tensor and _cut(tensor, axes.find(letter), start, stop, units) for tensor, axes in labelled]
            assert cut[0] is not None
            yield from _if_valid(replace(case, inputs=tuple(cut[1:]), outputs=(cut[0],)))


def _axes(case: LayerCase) -> tuple[tuple[str, ...], str]:
    """Any other operator is treated as element-wise if its ranks allow that, or is not cut at all."""
    output = case.outputs[0]
    letters = "abcdefgh"[: output.rank]
    trailing = tuple(letters[max(0, output.rank - tensor.rank) :] if tensor else "" for tensor in case.inputs)
    inputs, axes = _AXES.get(case.operator, (trailing, letters))
    pairs = zip((output, *case.inputs), (axes, *inputs), strict=False)
    fits = len(case.outputs) == 1 and all(tensor is None or tensor.rank == len(each) for tensor, each in pairs)
    return (inputs, axes) if fits and len(inputs) >= len(case.inputs) else ((), "")


def _parts(units: int) -> list[tuple[int, int]]:
    """Each half, then all but a quarter or one at either end."""
    lengths = dict.fromkeys((units // 2, (units + 1) // 2, units - units // 4, units - 1))
    return [part for each in lengths if 0 < each < units for part in ((0, each), (units - each, units))]


def _cut(tensor: Tensor, axis: int, start: int, stop: int, units: int) -> Tensor:
    """Keep the units from ``start`` to ``stop`` of an axis. One that is broadcast stays as it is."""
    if axis < 0 or tensor.shape[axis] == 1:
        return tensor
    extent = tensor.shape[axis]
    kept = np.arange(start * extent // units, stop * extent // units)
    quantization = tensor.quantization
    if quantization and tensor.scales.size == extent and (tensor.rank == 1 or quantization.axis == axis):
        zero_points = np.resize(tensor.zero_points, extent)
        quantization = Quantization(tensor.scales[kept], zero_points[kept], quantization.axis)
    shape = (*tensor.shape[:axis], kept.size, *tensor.shape[axis + 1 :])
    data = None if tensor.data is None else tensor.data.take(kept, axis)
    return replace(tensor, shape=shape, quantization=quantization, data=data)


def _simpler_options(case: LayerCase) -> Iterator[LayerCase]:
    for name, plain in _PLAIN_OPTIONS.items():
        if (value := case.options.get(name, plain)) != plain:
            for simpler in (plain, value - 1) if isinstance(value, int) and value > 2 else (plain,):
                yield from _if_valid(replace(case, options={**case.options, name: simpler}))


def _if_valid(case: LayerCase) -> Iterator[LayerCase]:
    with contextlib.suppress(MicroRtError):
        if (case := case.with_derived_shape()).outputs[0].size:
            yield case


def _simpler_values(case: LayerCase) -> Iterator[LayerCase]:
    """Shorter and shorter runs of an input become zero. Indexes and shapes, which have no scale, are kept."""
    for position, tensor in enumerate(case.inputs):
        if tensor is None or not (position in case.fed or tensor.scales.size or tensor.dtype.kind == "f"):
            continue
        values = case.values(position)
        zero = np.asarray(tensor.zero_point).astype(tensor.dtype)
        others = np.flatnonzero(values != zero)
        for runs in (1, 2, 4, 8, 16):
            for run in np.array_split(others, min(runs, others.size)) if runs < 2 * others.size else ():
                simpler = values.copy()
                simpler.flat[run] = zero
                yield case.with_values(position, simpler)


def _keeping_the_sum(
    case: LayerCase, index: Index, candidates: Iterator[LayerCase], target: Target
) -> Iterator[LayerCase]:
    """Each candidate, and then again with the bias that gives it the accumulator at which ``case`` fails.

    A wrong rounding shows at one accumulator in thousands. Without this, no tap of such a layer could be dropped.
    """
    before = _accumulators(case, target) if case.outputs[0].shape[-1:] == (1,) else None
    for candidate in candidates:
        yield candidate
        if before is not None and (after := _accumulators(candidate, target)) is not None:
            lost = int(before[index]) - int(after.flat[0])
            if lost and (candidate := _with_more_bias(candidate, lost, after.dtype)).inputs[:2] != case.inputs[:2]:
                yield candidate


def _accumulators(case: LayerCase, target: Target) -> Array | None:
    call = prepare(case.model(), target).steps[0].call
    if call is None or not isinstance(call.params, WeightedParams):
        return None
    bias = case.values(2) if case.inputs[2:] not in ((), (None,)) else None
    return accumulate(call.params, case.values(0), case.values(1), bias, case.outputs[0].shape)


def _with_more_bias(case: LayerCase, amount: int, dtype: np.dtype[np.integer]) -> LayerCase:
    x, weights = case.input(0), case.input(1)
    if case.inputs[2:] in ((), (None,)):
        quantization = Quantization(x.scale * weights.scales, np.zeros(weights.scales.size, np.int64))
        bias = Tensor(-1, "bias", dtype.name, (1,), quantization, np.zeros(1, dtype))
        case = replace(case, inputs=(x, weights, bias))
    return case.with_values(2, (case.values(2) + np.int64(amount)).astype(case.input(2).dtype))
