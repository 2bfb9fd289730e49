"""Read a file that the user names."""

import os
import sys
from pathlib import Path
from typing import BinaryIO

from micro_rt import limits
from micro_rt.errors import InputError, MicroRtError

_CHUNK_BYTES = 2**20


def read_file(path: str | os.PathLike[str], error: type[MicroRtError] = InputError) -> bytes:
    """The bytes of ``path``, or of standard input for ``-``. Raises ``error`` if it is unreadable or too large."""
    try:
        if path == "-":
            return _within_limit(sys.stdin.buffer, "standard input", error)
        limits.FILE_BYTES.enforce(Path(path).stat().st_size, str(path), error)
        with Path(path).open("rb") as file:
            return _within_limit(file, str(path), error)
    except OSError as cause:
        raise error(f"cannot read {path}: {cause.strerror}") from None


def _within_limit(file: BinaryIO, name: str, error: type[MicroRtError]) -> bytes:
    """A pipe does not state its size, so count while reading."""
    data = bytearray()
    while chunk := file.read(_CHUNK_BYTES):
        data += chunk
        limits.FILE_BYTES.enforce(len(data), name, error)
    return bytes(data)
