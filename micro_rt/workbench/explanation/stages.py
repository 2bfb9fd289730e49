"""How one output element is computed: a table of terms, and then the stages."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.operators.call import Call

Index: TypeAlias = tuple[int, ...]
Number: TypeAlias = int | float | np.generic


@dataclass(frozen=True)
class Stage:
    """One stage of the computation. If it rounds, ``exact`` is its value before rounding."""

    name: str
    value: Number
    how: str = ""
    exact: Fraction | None = None

    @property
    def dropped(self) -> Fraction | None:
        """``exact - value``."""
        return None if self.exact is None else self.exact - fraction(self.value)

    @property
    def is_tie(self) -> bool:
        """Whether the exact result lies midway between the value and its neighbour."""
        if not (dropped := self.dropped):
            return False
        if not isinstance(self.value, np.floating):
            return abs(dropped) == Fraction(1, 2)
        with np.errstate(over="ignore"):
            neighbour = np.nextafter(self.value, type(self.value)(math.copysign(math.inf, dropped)))
        return bool(np.isfinite(neighbour)) and 2 * dropped == fraction(neighbour) - fraction(self.value)

    @property
    def overflows(self) -> bool:
        return not isinstance(self.value, np.floating) and self.dropped is not None and abs(self.dropped) >= 1


@dataclass
class Explanation:
    """A record of how ``call`` computes the element ``index`` of its output ``position``.

    ``inputs`` are the kernel's arrays, and ``output`` is what it made of them, for one vector. Each of ``terms`` has a
    cell for each of ``columns``. Without ``stages``, the stages of this kernel are not known.
    """

    call: Call
    inputs: Sequence[Array | None]
    output: Array
    index: Index
    position: int = 0
    columns: tuple[str, ...] = ()
    terms: list[tuple[Number | Index, ...]] = field(default_factory=list)
    stages: list[Stage] = field(default_factory=list)

    @property
    def params(self) -> Any:
        return self.call.params

    @property
    def value(self) -> Any:
        return self.output[(0, *self.index)]

    @property
    def flat_index(self) -> int:
        return int(np.ravel_multi_index((0, *self.index), self.output.shape))

    def operand(self, position: int) -> Array:
        array = self.inputs[position]
        assert array is not None
        return array

    def note(self, name: str, value: Any, how: str = "", exact: Fraction | None = None) -> Any:
        """Add a stage, and return its value as `number` gives it."""
        value = number(value)
        self.stages.append(Stage(name, value, how, exact if math.isfinite(value) else None))
        return value


def number(value: Any) -> Any:
    """An array's only element. Integers become Python's, which cannot overflow; floats keep their precision."""
    if type(value) is int:
        return value
    element = np.asarray(value).reshape(())[()]
    return int(element) if element.dtype.kind in "iu" else element


def fraction(value: Number) -> Fraction:
    return Fraction(value.item() if isinstance(value, np.generic) else value)


def fractions(*values: Number) -> list[Fraction]:
    """All the values exactly, or none if one is infinite or NaN."""
    return [fraction(each) for each in values] if np.isfinite(np.array(values, np.float64)).all() else []


def positions_of(array: Array) -> Array:
    """Each element's flat index. Put through a kernel's reshaping, they tell which elements it reads."""
    return np.arange(array.size).reshape(array.shape)


def index_in(shape: Index, flat: int) -> Index:
    return tuple(map(int, np.unravel_index(flat, shape))) if shape else ()


def bracketed(index: Index) -> str:
    return f"[{','.join(map(str, index))}]"
