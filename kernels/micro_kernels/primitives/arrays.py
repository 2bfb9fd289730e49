"""Array types."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
"""C integers of any width, held in 64 bits so that every narrowing is a visible call."""


class Symbolic:
    """What a code generator passes to an elementwise function in place of an array, to record what is done to it."""

    def astype(self, dtype: DTypeLike) -> Any:
        raise NotImplementedError
