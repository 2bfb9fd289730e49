"""The interface that every C library offers to the kernels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from micro_kernels.primitives.arrays import Array, Doubles, Floats
from micro_kernels.primitives.floats import narrow_estimate


@dataclass(frozen=True)
class Routines:
    """A library's algorithms, one per function. Each maps flat arrays, and may raise floating-point flags."""

    exp: Callable[[Doubles], Doubles]
    expf: Callable[[Floats], Floats]
    expm1f: Callable[[Floats], Floats]
    logf: Callable[[Floats], Floats]
    tanhf: Callable[[Floats], Floats]
    sinf: Callable[[Floats], Floats]
    cosf: Callable[[Floats], Floats]
    # IEEE 754 specifies these exactly, so NumPy's versions match every conforming library.
    sqrtf: Callable[[Floats], Floats] = np.sqrt
    floorf: Callable[[Floats], Floats] = np.floor
    ceilf: Callable[[Floats], Floats] = np.ceil
    fmodf: Callable[[Floats, Floats], Floats] = np.fmod


@dataclass(frozen=True, repr=False)
class Libm:
    """One build of a C maths library, bit for bit but for the sign and payload of NaN.

    Each function is its namesake in C. It takes any shape,
    converts its arguments to the C parameters' types, and never warns.
    """

    name: str
    routines: Routines

    def __repr__(self) -> str:
        return f"<Libm {self.name}>"

    def exp(self, x: ArrayLike) -> Doubles:
        """``e**x`` in double precision."""
        return _call(self.routines.exp, x, dtype=np.float64)

    def narrowed_exp(self, x: ArrayLike) -> Floats:
        """``(float)exp(x)``, many times faster than narrowing `exp`: its last bits seldom reach a float."""
        return _call(lambda flat: narrow_estimate(np.exp(flat), self.routines.exp, flat), x, dtype=np.float64)

    def expf(self, x: ArrayLike) -> Floats:
        return _call(self.routines.expf, x)

    def expm1f(self, x: ArrayLike) -> Floats:
        return _call(self.routines.expm1f, x)

    def logf(self, x: ArrayLike) -> Floats:
        return _call(self.routines.logf, x)

    def tanhf(self, x: ArrayLike) -> Floats:
        return _call(self.routines.tanhf, x)

    def sinf(self, x: ArrayLike) -> Floats:
        return _call(self.routines.sinf, x)

    def cosf(self, x: ArrayLike) -> Floats:
        return _call(self.routines.cosf, x)

    def sqrtf(self, x: ArrayLike) -> Floats:
        return _call(self.routines.sqrtf, x)

    def floorf(self, x: ArrayLike) -> Floats:
        return _call(self.routines.floorf, x)

    def ceilf(self, x: ArrayLike) -> Floats:
        return _call(self.routines.ceilf, x)

    def fmodf(self, x: ArrayLike, divisor: ArrayLike) -> Floats:
        return _call(self.routines.fmodf, *np.broadcast_arrays(x, divisor))


@np.errstate(all="ignore")
def _call(routine: Callable[..., Array], *arguments: ArrayLike, dtype: DTypeLike = np.float32) -> Array:
    return routine(*(np.asarray(argument, dtype).ravel() for argument in arguments)).reshape(np.shape(arguments[0]))
