"""Cut an array into vectors of a tensor's shape, without ever mixing up its axes."""

import math
import operator
from itertools import accumulate

import numpy as np

from micro_rt.errors import InputError
from micro_rt.files.text import counted
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.sources import Source, SourceKind

Shape = tuple[int, ...]


def vectors_held(given: Shape, wanted: Shape, *, wraps: bool = False) -> int:
    """How many vectors of the shape ``wanted`` an array of the shape ``given`` holds; 0 if it does not fit.

    Axes of length 1 may be added or dropped, neighbouring axes may be merged, and an extra first axis counts vectors.
    Where a vector ``wraps`` over rows, as in a table, vectors may be stacked and a flat one may break anywhere.
    """
    size, total = math.prod(wanted), math.prod(given)
    if not total or total % size:
        return 0
    strides, allowed = _strides(given), _strides(wanted) | {1}
    if total == size:
        return int(strides <= allowed or (wraps and size in wanted))
    fits = strides - {total} <= allowed and (size in strides or size == 1 or (wraps and len(strides - {1}) > 1))
    return total // size if fits else 0


def _strides(shape: Shape) -> set[int]:
    return set(accumulate(reversed(shape), operator.mul))


def as_vectors(source: Source, tensor: Tensor, layout: str | None) -> tuple[Source, list[str]]:
    """The source in the shape ``(N, *tensor.shape)``, and a note if axes were moved."""
    given, wanted, image = source.values.shape, tensor.shape, source.kind is SourceKind.IMAGE

    def fits(shape: Shape) -> bool:
        if image:
            return _strides(shape) | {1} in (_strides(given) | {1}, {1, tensor.size})
        return vectors_held(given, shape, wraps=source.kind is SourceKind.TABLE) > 0

    # The file's shape, if its channels are at the other end than the tensor's.
    front = 1 if tensor.rank > 3 or wanted[:1] == (1,) else 0
    moves = {"nchw": (-1, front), "nhwc": (front, -1)} if tensor.rank >= 3 else {}
    others = {name: np.moveaxis(np.broadcast_to(0, wanted), *move).shape for name, move in moves.items()}
    if image:
        layout = None if fits(wanted) else "nhwc"
    if layout in others and fits(others[layout]) and (layout == "nchw" or not fits(wanted)):
        origin, destination = (axis + (axis >= 0) for axis in moves[layout])
        moved = _axis_moved(source.rearranged(source.values.reshape(-1, *others[layout])), destination, origin)
        return moved, [f"transposed from {layout.upper()}"]
    if fits(wanted):
        alike = layout is None and others.get("nchw") == wanted and wanted[-1] > 1 and source.kind is SourceKind.ARRAY
        vectors = source.rearranged(source.values.reshape(-1, *wanted))
        return vectors, ["taken as NHWC (--layout nchw transposes it)"] * alike
    if image:
        raise InputError(f"it is {given[1]} pixels wide and {given[0]} high, which does not fit; resize it")
    for name, shape in others.items():
        if fits(shape):
            end = "first" if name == "nchw" else "last"
            raise InputError(f"its shape {given} fits only with the channels {end}; if they are, give --layout {name}")
    raise InputError(_shape_mismatch(source, tensor) + "".join(f" ({note})" for note in source.notes))


def _axis_moved(source: Source, origin: int, destination: int) -> Source:
    moved = np.moveaxis(source.values, origin, destination)

    def index_before(index: int) -> int:
        position = list(np.unravel_index(index, moved.shape))
        position.insert(origin % moved.ndim, position.pop(destination))
        return int(np.ravel_multi_index(position, source.values.shape))

    return source.rearranged(moved, index_before)


def _shape_mismatch(source: Source, tensor: Tensor) -> str:
    given, takes = source.values.shape, f"the input takes {tensor.size:,}"
    if source.kind is SourceKind.TABLE and len(given) == 2:
        rows = f"{counted(given[0], 'row')} of {counted(given[1], 'value')}"
        advice = ". If some columns are not data, choose with --columns" if given[1] > 1 else ""
        return f"it has {rows}, and {takes}{advice}"
    axes = ", ".join(map(str, tensor.shape))
    return f"its shape is {given}, {math.prod(given):,} values, and {takes}: ({axes}), or (N, {axes}) for N vectors"
