"""The range to which a fused activation confines a result."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from micro_kernels.primitives.arrays import Array


@dataclass(frozen=True)
class Clamp:
    """An activation range, ``std::min(std::max(x, low), high)``. NaN passes, and -0 stays -0 even if ``low`` is 0."""

    low: float
    high: float

    @classmethod
    def spanning(cls, dtype: np.dtype[Any]) -> Self:
        """Every finite value of the type. For floats it still clamps: infinity becomes the largest float."""
        if dtype.kind == "f":
            return cls(float(np.finfo(dtype).min), float(np.finfo(dtype).max))
        return cls(np.iinfo(dtype).min, np.iinfo(dtype).max)

    def __call__(self, x: Array) -> Array:
        if x.dtype.kind != "f":
            return np.asarray(np.clip(x, self.low, self.high))
        raised = np.where(x < self.low, x.dtype.type(self.low), x)
        return np.where(raised > self.high, x.dtype.type(self.high), raised)
