"""The arrays that the reader of each input format returns."""

import contextlib
import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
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

    def place(self, index: int) -> str:
        if self.locate:
            return self.locate(index)
        position = [int(axis) for axis in np.unravel_index(index, self.values.shape)]
        if self.kind is SourceKind.IMAGE:
            return f"row {position[0] + 1}, column {position[1] + 1}"
        return f"element {position}" + (
            f" (row {position[0] + 1}, column {position[1] + 1})" if self.values.ndim == 2 else ""
        )

    def reordered(self, order: Array) -> "Source":
        """The elements at the flat indices ``order``, which still know their place in the file."""
        return replace(self, values=self.values.ravel()[order], locate=lambda index: self.place(int(order.flat[index])))

    def refuse(self, bad: Array, reason: str) -> None:
        """Raise InputError for the first element that the mask ``bad`` marks."""
        if bad.any():
            index = int(bad.argmax())
            raise InputError(f"{self.place(index)} is {self.values.flat[index]}, {reason}")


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
