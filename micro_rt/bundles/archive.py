"""``.npz`` files whose bytes depend on the arrays alone, and a reader that takes only the arrays it expects."""

import io
import math
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.errors import InputError
from micro_rt.files.pieces import pieces
from micro_rt.model.graph import Tensor

_UNIX = 3
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)
"""What `zipfile` raises on damaged bytes."""


def numbered(kind: str, arrays: Sequence[Array]) -> dict[str, Array]:
    """The arrays under the keys ``kind/0``, ``kind/1``, ..."""
    return {f"{kind}/{position}": array for position, array in enumerate(arrays)}


def write_archive(arrays: Mapping[str, Array], file: IO[bytes]) -> None:
    """Not compressed, since zlib's output varies with its version, and with a fixed date."""
    with zipfile.ZipFile(file, "w") as archive:
        for key, array in arrays.items():
            entry, header = zipfile.ZipInfo(f"{key}.npy", (1980, 1, 1, 0, 0, 0)), _header(array.shape, array.dtype)
            entry.create_system, entry.external_attr, entry.file_size = _UNIX, 0o644 << 16, len(header) + array.nbytes
            with archive.open(entry, "w") as member:
                member.write(header)
                member.writelines(piece.tobytes() for piece in pieces(np.atleast_1d(array)))


def archive_bytes(arrays: Mapping[str, Array]) -> bytes:
    write_archive(arrays, buffer := io.BytesIO())
    return buffer.getvalue()


class Archive:
    """A reader of what `write_archive` wrote. ``name`` is for messages."""

    def __init__(self, data: bytes, name: str) -> None:
        self._data, self._name = data, name

    @cached_property
    def _zip(self) -> zipfile.ZipFile:
        """Opening reads the whole directory, so it is done once for all arrays."""
        return zipfile.ZipFile(io.BytesIO(self._data))

    def numbered(self, kind: str, tensors: Sequence[Tensor], count: int) -> list[Array]:
        """``count`` vectors of each tensor, from the keys that `numbered` gives."""
        return [self.array(f"{kind}/{at}", (count, *each.shape), each.dtype) for at, each in enumerate(tensors)]

    def array(self, key: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        size = math.prod(shape) * dtype.itemsize
        limits.FILE_BYTES.enforce(size, f"{key} in {self._name}", InputError)
        try:
            if self._zip.getinfo(f"{key}.npy").compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("unknown compression")
            with self._zip.open(f"{key}.npy") as member:
                np.lib.format.read_magic(member)
                header = np.lib.format.read_array_header_1_0(member)
                data = member.read(size + 1)
        except KeyError:
            raise InputError(f"{self._name} lacks the array {key}") from None
        except (*_DAMAGE, SyntaxError, TokenError, TypeError) as error:
            raise InputError(f"{self._name} is damaged: {error}") from None
        if header != (shape, False, _stored(dtype)) or len(data) != size:
            raise InputError(f"{key} in {self._name} is not the {dtype}{list(shape)} that the model and count need")
        return np.frombuffer(data, dtype).reshape(shape)


def _stored(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """NumPy's files cannot name the types of ml_dtypes, so these are stored as their bits."""
    return dtype if dtype.type.__module__ == "numpy" else np.dtype(f"u{dtype.itemsize}")


def _header(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bytes:
    """Version 1.0 of the ``.npy`` header. NumPy's own writer has changed its padding between releases."""
    text = repr({"descr": _stored(dtype).str, "fortran_order": False, "shape": shape}).encode("ascii")
    text += b" " * (-(len(text) + 11) % 64) + b"\n"
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text
