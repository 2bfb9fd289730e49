"""Read a model's input vectors from the files that users have.

``assignment`` decides which file feeds which input, ``formats`` turns each into a source of numbers, ``frames`` and
``shapes`` cut a source into vectors, and ``values`` turns its numbers into the tensor's type. ``labels`` reads the
classes that belong to the vectors.
"""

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
from micro_rt.readers.inputs.shapes import vector_order
from micro_rt.readers.inputs.sources import Member, Source, errors_prefixed
from micro_rt.readers.inputs.values import Quantize, converted, has_fractions

__all__ = ["InputOptions", "Inputs", "Quantize", "read_inputs"]


@dataclass(frozen=True)
class Inputs:
    """One ``(N, *shape)`` array per model input, and sentences that say which reading was taken."""

    arrays: list[Array]
    notes: list[str]


class _Reading(NamedTuple):
    """What one array of a file has given."""

    member: Member
    source: Source
    vectors: int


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
    sources = []
    for member in members:
        with errors_prefixed(f"{member.name}, for {label}"):
            sources.append(read_member(member, tensor, options))
    among_reals = any(has_fractions(source.values) for source in sources)
    parts = []
    alike: dict[str, list[_Reading]] = {}
    for member, source in zip(members, sources, strict=True):
        with errors_prefixed(f"{member.name}, for {label}"):
            order, layout = vector_order(source, tensor, options.layout)
            part, reading = converted(source.reordered(order), tensor, quantize, options, among_reals)
        parts.append(part)
        alike.setdefault("; ".join([reading, *layout, *source.notes]), []).append(_Reading(member, source, len(part)))
    return np.concatenate(parts), [_note(files, reading) for reading, files in alike.items()]


def _note(files: list[_Reading], reading: str) -> str:
    names = [file.member.name for file in files]
    origin = " and ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} more"
    note = f"{counted(sum(file.vectors for file in files), 'vector')} from {origin}, read as {reading}"
    if raw := [file.source.values.ravel() for file in files if file.source.is_raw]:
        note += f"; {_raw_summary(np.concatenate(raw))}"
    if left_over := sum(file.source.left_over for file in files):
        note += f"; left over at the end{'s' * (len(files) > 1)} and not used: {counted(left_over, 'sample')}"
    return note


@np.errstate(invalid="ignore")
def _raw_summary(values: Array) -> str:
    """Bytes of another type or order betray themselves only by their range."""
    finite = values[np.isfinite(values)]
    span = f" from {finite.min()!s} to {finite.max()!s}" if finite.size else ""
    others = f", {values.size - finite.size:,} of them NaN or infinite" * (finite.size < values.size)
    return f"its raw bytes hold {counted(values.size, f'{values.dtype} value')}{span}{others}"
