"""Read a model's input vectors from the files that users have.

``assignment`` decides which file feeds which input, ``formats`` turns each into a source of numbers, ``frames`` and
``shapes`` cut a source into vectors, and ``values`` turns its numbers into the tensor's type. ``labels`` reads the
classes that belong to the vectors.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
from micro_rt.files.text import counted
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.assignment import assign
from micro_rt.readers.inputs.formats import read_member
from micro_rt.readers.inputs.options import InputOptions
from micro_rt.readers.inputs.shapes import as_vectors
from micro_rt.readers.inputs.sources import Member, Source, errors_prefixed
from micro_rt.readers.inputs.values import Quantize, converted, has_fractions

__all__ = ["InputOptions", "Inputs", "Quantize", "read_inputs"]


@dataclass(frozen=True)
class Inputs:
    """One ``(N, *shape)`` array per model input, and sentences that say which reading was taken."""

    arrays: list[Array]
    notes: list[str]


class _RawRange(NamedTuple):
    """What raw bytes hold: ``ends`` are the least and the greatest finite value of each piece."""

    size: int
    finite: int
    ends: Array


class _Reading(NamedTuple):
    """What one array of a file has given."""

    name: str
    vectors: int
    left_over: int
    raw: _RawRange | None


def read_inputs(
    arguments: Sequence[str], tensors: Sequence[Tensor], quantize: Quantize, options: InputOptions | None = None
) -> Inputs:
    """The vectors in ``arguments``, each ``FILE``, ``FOLDER`` or ``FILE:KEY``, with an optional ``NAME=`` in front.

    ``quantize(tensor, reals)`` gets float32 values of the shape ``(N, *tensor.shape)`` and returns their codes.
    """
    arrays, notes, options = [], [], options or InputOptions()
    for position, (tensor, members) in enumerate(zip(tensors, assign(arguments, tensors, options), strict=True)):
        label = f"input {position} ({tensor})"
        array, readings = _vectors(members, tensor, label, quantize, options)
        arrays.append(array)
        notes += [f"{label}: {reading}" for reading in readings]
    if len({len(array) for array in arrays}) > 1:
        counts = ", ".join(f"{len(array)} for input {position}" for position, array in enumerate(arrays))
        raise InputError(f"every input needs equally many vectors, but the files hold {counts}")
    return Inputs(arrays, notes)


def _vectors(
    members: list[Member], tensor: Tensor, label: str, quantize: Quantize, options: InputOptions
) -> tuple[Array, list[str]]:
    """All vectors of one input, and one sentence for each group of files that were read alike."""
    if not tensor.size:
        return np.zeros((len(members), *tensor.shape), tensor.dtype), []
    sources = deque[Source]()
    for member in members:
        with errors_prefixed(f"{member.name}, for {label}"):
            sources.append(read_member(member, tensor, options))
    among_reals = any(map(has_fractions, sources))
    parts = deque[Array]()
    alike: dict[str, list[_Reading]] = {}
    for member in members:
        source = sources.popleft()
        raw = _raw_range(source) if source.is_raw else None
        with errors_prefixed(f"{member.name}, for {label}"):
            source, layout = as_vectors(source, tensor, options.layout)
            part, reading = converted(source, tensor, quantize, options, among_reals)
        parts.append(part)
        file = _Reading(member.name, len(part), source.left_over, raw)
        alike.setdefault("; ".join([reading, *layout, *source.notes]), []).append(file)
    return _joined(parts), [_note(files, reading) for reading, files in alike.items()]


def _joined(parts: deque[Array]) -> Array:
    """As `numpy.concatenate`, but each part is let go as soon as it is copied."""
    if len(parts) == 1:
        return parts[0]
    whole, end = np.empty((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype), 0
    while parts:
        start, end = end, end + len(parts[0])
        whole[start:end] = parts.popleft()
    return whole


def _note(files: list[_Reading], reading: str) -> str:
    names = [file.name for file in files]
    origin = " and ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} more"
    note = f"{counted(sum(file.vectors for file in files), 'vector')} from {origin}, read as {reading}"
    if raw := [file.raw for file in files if file.raw]:
        note += f"; {_raw_summary(raw)}"
    if left_over := sum(file.left_over for file in files):
        note += f"; left over at the end{'s' * (len(files) > 1)} and not used: {counted(left_over, 'sample')}"
    return note


@np.errstate(invalid="ignore")
def _raw_range(source: Source) -> _RawRange:
    count, ends = 0, []
    for numbers in source.numbers():
        finite = numbers[np.isfinite(numbers)]
        count += finite.size
        ends += [finite.min(), finite.max()] if finite.size else []
    return _RawRange(source.values.size, count, np.array(ends, source.values.dtype))


def _raw_summary(files: list[_RawRange]) -> str:
    """Bytes of another type or order betray themselves only by their range."""
    size, finite = sum(file.size for file in files), sum(file.finite for file in files)
    ends = np.concatenate([file.ends for file in files])
    span = f" from {ends.min()!s} to {ends.max()!s}" if finite else ""
    others = f", {size - finite:,} of them NaN or infinite" * (finite < size)
    return f"its raw bytes hold {counted(size, f'{ends.dtype} value')}{span}{others}"
