"""Multipliers and output stages for channels that lie side by side. The arithmetic is `scaling.scale`."""

from typing import Any

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.fixed_point import INT32_MAX, INT32_MIN
from micro_kernels.primitives.requantize import OutputStage
from micro_rt.jit.language import LANES, Code, Value
from micro_rt.jit.lowered import require
from micro_rt.jit.scaling import FACTOR, EmitClamp, Scaling, clamp_arguments, factors_of, scale
from micro_rt.model.graph import Tensor


def stage_arguments(
    stage: OutputStage, y: Tensor, channels: int = 1, bits: int = 32
) -> tuple[Scaling, dict[str, int | Array]]:
    """The option and the arguments of an `EmitStage`."""
    require(y.dtype.kind in "iu" and y.dtype.itemsize <= 4 and INT32_MIN <= stage.offset <= INT32_MAX)
    scaling, factors = factors_of(stage.multiplier, channels, bits, allow_high_word=False)
    return scaling, {"factors": factors, "offset": stage.offset, **clamp_arguments(stage.clamp, y)}


def in_lanes(factors: Array) -> Array:
    """Each `LANES` records as one, whose fields are vectors."""
    groups = factors.reshape(-1, LANES)
    return np.hstack([np.ascontiguousarray(groups[name]).view(np.uint8) for name in FACTOR.names or ()])


class EmitStage:
    """The code of an `OutputStage`, for so many channels at a time."""

    def __init__(self, code: Code, scaling: Scaling, dtype: np.dtype[Any], lanes: int = 1) -> None:
        self._scaling, self._dtype, self._clamp = scaling, dtype, EmitClamp(code)
        self._factors = code.table("factors", FACTOR).view(FACTOR, lanes)
        self._offset = code.number("offset").to(np.int32)

    def __call__(self, accumulators: Value, record: Value | int = 0) -> Value:
        scaled = scale(accumulators, self._scaling, self._factors + record) + self._offset
        return scaled.clamp(self._clamp.low, self._clamp.high).to(self._dtype)
