"""``-o FILE`` for a model's inputs or outputs."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bundles.archive import numbered, write_archive
from micro_rt.errors import InputError
from micro_rt.files.atomic import replace_file


def require_suffix(path: Path, kind: str, count: int) -> None:
    """The model has ``count`` tensors of the ``kind``, which is "input" or "output"."""
    if path.suffix.lower() not in ((".npz", ".npy") if count == 1 else (".npz",)):
        raise InputError(f"-o needs a name that ends in .npz, or in .npy for a model with one {kind}, not {path}")


def save(path: Path, kind: str, arrays: Sequence[Array]) -> None:
    if path.suffix.lower() == ".npz":
        replace_file(path, write_archive(numbered(kind, arrays)))
    else:
        np.save(buffer := io.BytesIO(), arrays[0])
        replace_file(path, buffer.getvalue())
