"""Read a file that the user names."""

import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from micro_rt import limits
from micro_rt.errors import InputError, MicroRtError

_CHUNK_BYTES = 2**20


def is_file(path: str | os.PathLike[str]) -> bool:
    """False also where `Path.is_file` raises, as for a folder that may not be searched."""
    return os.path.isfile(path)  # noqa: PTH113


def read_file(path: str | os.PathLike[str], error: type[MicroRtError] = InputError) -> bytes:
    """The bytes of ``path``, or of standard input for ``-``. Raises ``error`` if it is unreadable or too large."""
    if path != "-" and is_file(path):
        limits.FILE_BYTES.enforce(Path(path).stat().st_size, str(path), error)
    data = bytearray()
    for chunk in read_chunks(path, error):  # a pipe does not state its size, so count while reading
        data += chunk
        limits.FILE_BYTES.enforce(len(data), "standard input" if path == "-" else str(path), error)
    return bytes(data)


def read_chunks(path: str | os.PathLike[str], error: type[MicroRtError] = InputError) -> Iterator[bytes]:
    """The same in pieces, and so without a limit."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
    except OSError as cause:
        raise error(f"cannot read {path}: {cause.strerror}") from None
