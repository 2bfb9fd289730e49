"""``-o FILE`` for a model's inputs or outputs."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bundles.archive import numbered, write_archive
from micro_rt.errors import InputError
from micro_rt.files.atomic import replace_file
from micro_rt.files.pieces import pieces


def require_suffix(path: Path, kind: str, count: int) -> None:
    """The model has ``count`` tensors of the ``kind``, which is "input" or "output"."""
    if path.suffix.lower() not in ((".npz", ".npy") if count == 1 else (".npz",)):
        raise InputError(f"-o needs a name that ends in .npz, or in .npy for a model with one {kind}, not {path}")


def save(path: Path, kind: str, arrays: Sequence[Array]) -> None:
    if path.suffix.lower() == ".npz":
        replace_file(path, partial(write_archive, numbered(kind, arrays)))
    else:
        replace_file(path, partial(_write_npy, np.ascontiguousarray(arrays[0])))


def _write_npy(array: Array, file: IO[bytes]) -> None:
    """`numpy.save` cannot write to a pipe, and does not say that a disk is full."""
    np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
    file.writelines(piece.tobytes() for piece in pieces(array))
