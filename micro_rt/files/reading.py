"""Read a file that the user names."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

from micro_rt import limits
from micro_rt.errors import InputError, MicroRtError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_CHUNK_BYTES = 2**20


def is_file(path: str | os.PathLike[str]) -> bool:
    """False also where `Path.is_file` raises, as for a folder that may not be searched."""
    return os.path.isfile(path)  # noqa: PTH113


def read_file(path: str | os.PathLike[str], error: type[MicroRtError] = InputError) -> bytes:
    """The bytes of ``path``, or of standard input for ``-``. Raises ``error`` if it is unreadable or too large."""
    if path != "-" and is_file(path):
        limits.FILE_BYTES.enforce(Path(path).stat().st_size, str(path), error)
    data = io.BytesIO()  # unlike a bytearray, it gives up its bytes without a copy
    for chunk in read_chunks(path, error):  # a pipe does not state its size, so count while reading
        data.write(chunk)
        limits.FILE_BYTES.enforce(data.tell(), "standard input" if path == "-" else str(path), error)
    return data.getvalue()


def read_chunks(path: str | os.PathLike[str], error: type[MicroRtError] = InputError) -> Iterator[bytes]:
    """The same in pieces, and so without a limit."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
    except OSError as cause:
        raise error(f"cannot read {path}: {cause.strerror}") from None


def open_file(path: str) -> IO[bytes]:
    """As `read_file`, for a reader that seeks. A large file stays on the disk, and the result need not be closed."""
    size = Path(path).stat().st_size if path != "-" and is_file(path) and os.access(path, os.R_OK) else 0
    if size <= _CHUNK_BYTES:
        return io.BytesIO(read_file(path))
    limits.FILE_BYTES.enforce(size, path, InputError)
    return io.BufferedReader(_ReopenedFile(Path(path), size))


def head_of(file: IO[bytes]) -> bytes:
    """Enough of its first bytes to tell its format."""
    return rewound(file).read(4096)


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    """All its bytes, a piece at a time."""
    return iter(partial(rewound(file).read, _CHUNK_BYTES), b"")


def rewound(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    return file


class _ReopenedFile(io.RawIOBase):
    """A file that is open only during each read, since a folder may hold more files than can be open at once."""

    def __init__(self, path: Path, size: int) -> None:
        self._path, self._size, self._position = path, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if offset < 0 and whence == os.SEEK_SET:
            raise ValueError(f"negative seek value {offset}")
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        with self._path.open("rb", buffering=0) as file:
            file.seek(min(self._position, self._size))
            count = file.readinto(buffer)
        self._position += count
        return count
