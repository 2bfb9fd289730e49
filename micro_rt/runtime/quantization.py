"""Between real values and codes, at the edges of a model."""

from functools import lru_cache

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats
from micro_rt.errors import InputError
from micro_rt.model import builder
from micro_rt.model.graph import Tensor
from micro_rt.runtime.batch import execute
from micro_rt.runtime.program import Program, prepare
from micro_rt.targets.names import Target, parse_target

_FALLBACK_TARGET = "litert-ref"
"""Its QUANTIZE writes the most types."""


def quantize(target: Target, tensor: Tensor, reals: Floats) -> Array:
    """The codes that the target's own QUANTIZE gives, or TFLite's reference one where that cannot write the type."""
    return execute(_quantizer(target, tensor), [reals]).outputs[0]


@lru_cache(maxsize=1)
def _quantizer(target: Target, tensor: Tensor) -> Program:
    """A large file comes in many pieces."""
    model = builder.build(builder.layer("QUANTIZE", [builder.tensor("float32", tensor.shape)], tensor))
    program = prepare(model, target)
    if program.failures:
        program = prepare(model, parse_target(_FALLBACK_TARGET))
    if program.failures:
        raise InputError(f"no runtime quantizes real values to {tensor}; give its codes")
    return program


def dequantize(tensor: Tensor, codes: Array) -> Floats | None:
    """``scale * (code - zero_point)``, rounded once to float32, for N vectors. None if the tensor holds no codes."""
    if tensor.quantization is None or not tensor.scales.size or "int" not in tensor.type:
        return None
    scales, zero_points, axis = tensor.scales[:1], np.array([tensor.zero_point]), tensor.quantization.axis
    if tensor.scales.size > 1:
        if not (0 <= axis < tensor.rank and tensor.scales.size == tensor.zero_points.size == tensor.shape[axis]):
            return None
        along = (-1, *[1] * (tensor.rank - axis - 1))
        scales, zero_points = tensor.scales.reshape(along), tensor.zero_points.reshape(along)
    with np.errstate(all="ignore"):
        return np.asarray((codes.astype(np.float64) - zero_points) * scales, np.float32)
