"""The arrays that the reader of each input format returns."""

import contextlib
import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
from micro_rt.files.pieces import pieces
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.options import InputOptions


class SourceKind(enum.Enum):
    """The kind of format that numbers came from, which decides how much is known about them."""

    ARRAY = enum.auto()
    """Numbers with a type and a shape."""
    TEXT = enum.auto()
    """Numbers with a shape. They are integers unless one is written with a point."""
    TABLE = enum.auto()
    """As text, but a vector may take several rows."""
    MEMORY = enum.auto()
    """The tensor's own bytes."""
    IMAGE = enum.auto()
    PIXELS = enum.auto()
    """Unpacked pixels, already in the tensor's shape."""
    AUDIO = enum.auto()


@dataclass(frozen=True)
class Source:
    """The numbers of one array. ``locate`` says where in the file the element with a flat index is."""

    kind: SourceKind
    values: Array
    notes: tuple[str, ...] = ()
    locate: Callable[[int], str] | None = None
    reading: str | None = None
    """Either "real" or "codes", where the format's reader has settled it."""
    is_raw: bool = False
    """Whether the file is bare bytes, which name no type."""
    rate: int | None = None
    """Samples per second."""
    left_over: int = 0
    """The samples at the end of a recording that fill no frame."""
    scaling: Callable[[Array], Array] = np.asarray
    """From some ``values`` to the numbers that they stand for, which may take many times their memory."""

    def numbers(self) -> Iterator[Array]:
        """All of them, in order, a piece at a time."""
        return map(self.scaling, pieces(np.atleast_1d(self.values.squeeze())))

    def place(self, index: int) -> str:
        if self.locate:
            return self.locate(index)
        position = [int(axis) for axis in np.unravel_index(index, self.values.shape)]
        if self.kind is SourceKind.IMAGE:
            return f"row {position[0] + 1}, column {position[1] + 1}"
        return f"element {position}" + (
            f" (row {position[0] + 1}, column {position[1] + 1})" if self.values.ndim == 2 else ""
        )

    def rearranged(self, values: Array, origin: Callable[[int], int] = int) -> "Source":
        """With a view of its values, which still know their place: ``origin`` gives the flat index that each had."""
        return replace(self, values=values, locate=lambda index: self.place(origin(index)))

    def scaled(self, scaling: Callable[[Array], Array]) -> "Source":
        return replace(self, scaling=lambda values: scaling(self.scaling(values)))

    def first(self, is_marked: Callable[[Array], Array]) -> tuple[int, np.generic] | None:
        """The flat index and the value of the first number that the function marks."""
        start = 0
        for numbers in self.numbers():
            if (marks := is_marked(numbers)).any():
                return start + int(marks.argmax()), numbers.flat[marks.argmax()]
            start += numbers.size
        return None

    def refuse(self, is_bad: Callable[[Array], Array], reason: str) -> None:
        """Raise InputError for the first number that the function marks."""
        if bad := self.first(is_bad):
            raise InputError(f"{self.place(bad[0])} is {bad[1]}, {reason}")


@dataclass(frozen=True)
class Member:
    """One array of a file, not yet read. ``key`` is its name in a file that can hold several."""

    file: str
    key: str | None
    read: Callable[[Tensor, InputOptions], Source]

    @property
    def name(self) -> str:
        return self.file if self.key is None else f"{self.file}:{self.key}"


@contextlib.contextmanager
def errors_prefixed(name: str) -> Iterator[None]:
    """Put ``name`` in front of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


@contextlib.contextmanager
def decoding(form: str) -> Iterator[None]:
    """Run a library's decoder. What it raises for damaged bytes is not documented, so catch everything."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"it cannot be read as {form}: {str(error)[:200] or 'it ends early'}") from None
