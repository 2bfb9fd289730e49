"""Layers in which a multiplier that is off by one changes an output.

That moves a result by 2**-31 of itself, so by chance it shows in one 8-bit code of ten million. Here a scale is
searched for that puts one of the layer's values right at the edge between two codes.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from micro_kernels.operators import sigmoids
from micro_kernels.operators.fixed_point_softmax import FixedPointSoftmaxParams, fixed_point_stages
from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.fixed_point import widen
from micro_kernels.primitives.requantize import Multiplier, split_multiplier, thresholds
from micro_rt.model import builder
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call
from micro_rt.operators.description import LayerDescription
from micro_rt.runtime.program import Program
from micro_rt.stimuli.seeded import Stimuli
from micro_rt.workbench.accumulators import accumulators_of
from micro_rt.workbench.case import LayerCase
from micro_rt.workbench.generation.sampler import Sampler

_Results = Callable[[Multiplier], Ints]
"""What becomes of some values under a multiplier, which has a mantissa for each of them."""

_TRIES = 4096
"""A float32 scale has 7 bits fewer than a mantissa, so about one edge in 200 can be met."""
_SIGMOIDS = {"LOGISTIC": sigmoids.int8_logistic, "TANH": sigmoids.int8_tanh}


def revealing(case: LayerCase, program: Program, draw: Sampler, seed: int) -> tuple[LayerCase, list[Array]] | None:
    """The layer with another scale, and a vector on which it shows if the corner's ``error`` is added to one mantissa.

    That is the one of the input ``wrong_input``, or else the output's or the only one. None if no such scale is found.
    """
    call, vector = program.steps[0].call, Stimuli(program.model, seed).of_kind("every-code").arrays
    assert call is not None
    if LayerDescription(call).output_stage:
        y = _tuned_output(call, [each[None] for each in vector], draw)
        return (replace(case, outputs=(y,)), vector) if y else None
    if isinstance(call.params, FixedPointSoftmaxParams):
        rows = _softmax_rows(call, vector[0], draw.fixed("error", 0))
        return (case, [np.resize(rows, vector[0].shape)]) if rows.size else None
    x = _tuned_input(case, call, widen(vector[0]), draw)
    return (replace(case, inputs=(x,)), vector) if x else None


def _tuned_output(call: Call, inputs: list[Array], draw: Sampler) -> Tensor | None:
    described, error = LayerDescription(call), draw.fixed("error", 0)
    stage, multipliers = described.output_stage, described.input_multipliers
    assert stage is not None
    wrong_call = call
    if (position := draw.fixed("wrong_input", -1)) in range(len(multipliers)):
        if not _flips_one_bit(multipliers[position].mantissa, error):
            return None
        wrong_call, error = _with_error(call, multipliers[position], error), 0

    def codes_of(each: Call) -> _Results:
        sums = np.resize(accumulators_of(each, inputs), _TRIES)
        return lambda multiplier: replace(stage, multiplier=multiplier)(sums)

    return _at_an_edge(call.outputs[0], -1, stage.multiplier, codes_of(call), codes_of(wrong_call), error, draw)


def _tuned_input(case: LayerCase, call: Call, x: Ints, draw: Sampler) -> Tensor | None:
    """Of an int8 sigmoid, or of an int16 softmax, which resolves every step of its exponent."""
    described, params = LayerDescription(call), call.params
    if isinstance(params, sigmoids.Int8SigmoidParams):
        multiplier, values = params.input_multiplier, np.resize(x, _TRIES)
    elif described.softmax_tables:
        (multiplier,), values = described.input_multipliers, np.resize(x - x.max(axis=-1, keepdims=True), _TRIES)
    else:
        return None

    def results(each: Multiplier) -> Ints:
        if isinstance(params, sigmoids.Int8SigmoidParams):
            return _SIGMOIDS[case.operator](replace(params, input_multiplier=each), values)
        return each(values)

    return _at_an_edge(case.input(0), 1, multiplier, results, results, draw.fixed("error", 0), draw)


def _flips_one_bit(mantissas: Ints, error: int) -> Array:
    """Only then does the layer also show a kernel that sets or clears the lowest bit, unless a float32 makes that 0."""
    return np.asarray((mantissas + error == mantissas ^ 1) | (mantissas % 2**7 == 0))


def _with_error(call: Call, multiplier: Multiplier, error: int) -> Call:
    wrong = replace(multiplier, mantissa=multiplier.mantissa + error)
    return LayerDescription(call).with_each(Multiplier, lambda each: wrong if each is multiplier else each) or call


def _at_an_edge(
    tensor: Tensor, power: int, multiplier: Multiplier, right: _Results, wrong: _Results, error: int, draw: Sampler
) -> Tensor | None:
    """The tensor with a scale under which the two results differ. The multiplier goes as this ``power`` of it."""

    def having(mantissas: Ints) -> Multiplier:
        return Multiplier.of(mantissas, multiplier.exponent, multiplier.rounding)

    start = 2**30 + draw.random.below(2**29, _TRIES)
    first = right(having(start))
    edges = thresholds(lambda each: widen(right(having(each)) != first), widen(1), start, start + 2**29 - 1)
    old, real = float(tensor.scale), float(multiplier.real)
    growth = having(edges).real / real
    scales = (old * growth if power > 0 else old / growth).astype(np.float32).astype(np.float64)
    reals = real * scales / old if power > 0 else real * old / scales
    is_float32 = float(np.float32(real)) == real  # Some targets divide the scales in float32.
    mantissas, _ = split_multiplier(reals.astype(np.float32) if is_float32 else reals)
    shows = right(having(mantissas)) != wrong(having(mantissas + error))
    if not shows.any():
        return None
    best = np.argmax(shows * (1 + _flips_one_bit(mantissas, error)))
    return builder.tensor(tensor.type, tensor.shape, scales[best], tensor.zero_point)


def _softmax_rows(call: Call, like: Array, error: int) -> Array:
    """An 8-bit softmax needs no other scale, since the rest of a row can give it any total.

    Each candidate has the maximum, another element, and fillers that bring this element's output close to a tie. The
    rows that show the error come first. In the others, the last bit of the product decides, and so that of each factor.
    """
    (multiplier,), length = LayerDescription(call).input_multipliers, like.shape[-1]
    if not _flips_one_bit(multiplier.mantissa, error):
        return like[:0]
    right, wrong = call.params, _with_error(call, multiplier, error).params
    assert isinstance(right, FixedPointSoftmaxParams)
    assert isinstance(wrong, FixedPointSoftmaxParams)
    terms = right.exponential.total(np.arange(256)[:, None]).reshape(-1)
    distance, code = np.divmod(np.arange(256 * 128), 128)
    total = widen(np.rint(right.exponential.values[distance] / 2**4 / (code + 0.5)))
    rest = total - terms[0] - terms[distance]
    fits = (rest >= 0) & (rest < terms[0] * length // 2)
    columns, rest = [0 * distance[fits], distance[fits]], rest[fits]
    while len(columns) < length:
        columns.append(np.minimum(np.searchsorted(-terms, -rest), 255))
        rest = rest - terms[columns[-1]]
    rows = (np.iinfo(like.dtype).max - np.stack(columns, axis=-1)).astype(like.dtype)
    ours, theirs = (fixed_point_stages(each, rows, call.outputs[0].dtype) for each in (right, wrong))
    shows = (ours.output != theirs.output).any(axis=-1)
    product, step = ours.products[:, 1], 1 << ours.right_shift[:, 0]
    return np.concatenate([rows[shows], rows[(product + step // 2 + 1) % step < 2]]) if shows.any() else like[:0]
