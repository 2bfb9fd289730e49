"""SVDF: each filter computes one feature of the input, keeps its latest values, and weights them over time.

``memory`` is ``(vectors, batches, filters * length)``, oldest value first, and is updated in place. ``rank``
neighbouring filters add up to one output.
"""

from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats, Ints
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.dot_products import exact_matmul, sequential_matmul
from micro_kernels.primitives.fixed_point import widen, wrap
from micro_kernels.primitives.requantize import Multiplier, OutputStage
from micro_kernels.status import OutsideModelError, Status

_BOUNDS = {"RELU": (0, np.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


@dataclass(frozen=True)
class FloatSvdfParams:
    """Parameters of a float SVDF.

    ``compares`` selects ``std::min``, ``std::max`` and ``< 0`` over ``fminf``, ``fmaxf`` and ``signbit``.
    """

    rank: int
    activation: str
    compares: bool


@dataclass(frozen=True, eq=False)
class SvdfParams:
    """Parameters of a quantized SVDF. ``feature_bias`` is added to every feature's sum."""

    rank: int
    input_offset: int
    feature_multiplier: Multiplier
    feature_clamp: Clamp
    memory_zero_point: int
    output_stage: OutputStage
    feature_bias: int = 0


def float_svdf(
    params: FloatSvdfParams,
    x: Floats,
    feature_weights: Floats,
    time_weights: Floats,
    bias: Floats | None,
    memory: Floats,
    output: Floats,
    *,
    cpu: Cpu = HOST,
) -> Status:
    """``EvalFloatSvdfReference``. An output starts from its bias. FMA applies to both dot products."""
    history = _push(memory, sequential_matmul(x, feature_weights.T, cpu))
    filtered = sequential_matmul(history[..., None, :], time_weights[..., None], cpu).reshape(*output.shape, -1)
    output[...] = 0 if bias is None else bias.reshape(-1)
    for term in range(params.rank):
        output += filtered[..., term]
    output[...] = _activate(params, output, cpu)
    return Status.OK


def svdf(
    params: SvdfParams,
    x: Array,
    feature_weights: Array,
    time_weights: Array,
    bias: Array | None,
    memory: Array,
    output: Array,
) -> Status:
    """``EvalIntegerSvdfReference``. Sums wrap in 32 bits, and a feature wraps into the memory's type."""
    history = _push(memory, features(params, feature_sums(params, x, feature_weights)))
    products = time_terms(history, params.memory_zero_point, time_weights)
    totals = products.reshape(*output.shape, -1).sum(axis=-1, dtype=np.int64)
    output[...] = params.output_stage(wrap(totals + (0 if bias is None else bias.reshape(-1))))
    return Status.OK


def feature_sums(params: SvdfParams, x: Array, feature_weights: Array) -> Array:
    """Wrapping in 32 bits. The input offset goes into the bias, so that the inputs can stay narrow."""
    weights = feature_weights.mT
    bias = params.input_offset * weights.sum(axis=-2, dtype=np.int64, keepdims=True) + params.feature_bias
    sums: Array = exact_matmul(x, weights, np.int32) + bias.astype(np.int32)
    return sums


def features(params: SvdfParams, sums: Array) -> Ints:
    """The new value of each filter's state. The zero point is added after the clamp."""
    return widen(params.feature_clamp(params.feature_multiplier(sums)) + params.memory_zero_point)


def time_terms(history: Array, zero_point: int, time_weights: Array) -> Array:
    """What each value of the memory adds to its output's sum, wrapping in 32 bits."""
    return (history.astype(np.int32) - zero_point) * time_weights


def _push(memory: Array, latest: Array) -> Array:
    """Drop each filter's oldest value and append the latest. Returns the memory with one row per filter."""
    history = memory.reshape(*latest.shape, -1)
    history[..., :-1] = history[..., 1:]
    history[..., -1] = latest
    return history


def _activate(params: FloatSvdfParams, x: Floats, cpu: Cpu) -> Array:
    if params.activation in _BOUNDS:
        low, high = _BOUNDS[params.activation]
        capped = np.minimum(x, high) if params.compares or params.activation == "RELU" else np.fmin(x, high)
        return np.where(capped > low, capped, low)
    if params.activation == "SIGN_BIT":
        if not params.compares and np.isnan(x).any():
            raise OutsideModelError("SIGN_BIT reads the sign of a NaN")
        return x < 0 if params.compares else np.signbit(x)
    return cpu.libm.tanhf(x) if params.activation == "TANH" else x
