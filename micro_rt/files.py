"""Read a file that the user names."""

import contextlib
import os
import sys
from pathlib import Path

from micro_rt import limits
from micro_rt.errors import InputError, MicroRtError

_CHUNK_BYTES = 2**20


def read_file(path: str | os.PathLike[str], error: type[MicroRtError] = InputError) -> bytes:
    """The bytes of ``path``, or of standard input for ``-``. Raises ``error`` if it is unreadable or too large."""
    data = bytearray()
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                data += chunk
                limits.FILE_BYTES.enforce(len(data), str(path), error)
    except OSError as fault:
        raise error(f"cannot read {path}: {fault.strerror}") from None
    return bytes(data)
