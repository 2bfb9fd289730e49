"""Read a model's input vectors from the files that users have.

``assignment`` decides which file feeds which input, ``formats`` turns each into a source of numbers, ``shapes`` cuts a
source into vectors, and ``values`` turns its numbers into the tensor's type.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
from micro_rt.files.text import counted
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.assignment import assign
from micro_rt.readers.inputs.options import InputOptions
from micro_rt.readers.inputs.shapes import vector_order
from micro_rt.readers.inputs.sources import Member, errors_prefixed
from micro_rt.readers.inputs.values import Quantize, converted, has_fractions

__all__ = ["InputOptions", "Inputs", "Quantize", "read_inputs"]


@dataclass(frozen=True)
class Inputs:
    """One ``(N, *shape)`` array per model input, and sentences that say which reading was taken."""

    arrays: list[Array]
    notes: list[str]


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
            sources.append(member.read(tensor, options))
    among_reals = any(has_fractions(source.values) for source in sources)
    parts = []
    alike: dict[str, list[tuple[str, int]]] = {}
    for member, source in zip(members, sources, strict=True):
        with errors_prefixed(f"{member.name}, for {label}"):
            order, layout = vector_order(source, tensor, options.layout)
            part, reading = converted(source.reordered(order), tensor, quantize, options, among_reals)
        parts.append(part)
        alike.setdefault("; ".join([reading, *layout, *source.notes]), []).append((member.name, len(part)))
    return np.concatenate(parts), [f"{_origin(files)}, read as {reading}" for reading, files in alike.items()]


def _origin(files: list[tuple[str, int]]) -> str:
    count = sum(vectors for _, vectors in files)
    names = " and ".join(name for name, _ in files) if len(files) < 3 else f"{files[0][0]} and {len(files) - 1} more"
    return f"{counted(count, 'vector')} from {names}"
