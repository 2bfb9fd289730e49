"""What every launcher returns, wherever the program runs."""

import math
import threading
import time
from abc import ABC, abstractmethod
from typing import Self


class Connection(ABC):
    """A running program, as one stream of bytes in each direction. Leaving its context closes it.

    Reads block as a file's do, and come back short only when the program's output has ended. They raise `TimeoutError`
    after the deadline. That loses no bytes, so a caller may set a new deadline and read again.
    """

    def __init__(self) -> None:
        self._unread = bytearray()
        self._deadline = math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def send(self, data: bytes) -> None:
        """Returns even if the program does not read. If it is dead, that shows as the end of its output."""

    @abstractmethod
    def close(self) -> None:
        """Stop the program, or let go of it."""

    def ending(self) -> str:
        """Why the output has ended, as a clause."""
        return "the connection was lost"

    @abstractmethod
    def _receive(self, seconds: float) -> bytes:
        """The next bytes of the output, or none at its end. Raises `TimeoutError` if none come in time."""

    def set_deadline(self, seconds: float) -> None:
        """All reads from now on share these seconds, so that endless chatter cannot put off a timeout."""
        self._deadline = time.monotonic() + seconds

    def read(self, size: float = math.inf) -> bytes:
        while len(self._unread) < size and self._fill():
            pass
        data = bytes(self._unread[: int(min(size, len(self._unread)))])
        del self._unread[: len(data)]
        return data

    def read_some(self) -> bytes:
        """All that has come, and at least one byte unless the output has ended."""
        if not self._unread:
            self._fill()
        return self.read(len(self._unread))

    def readline(self) -> bytes:
        while b"\n" not in self._unread and self._fill():
            pass
        return self.read(self._unread.find(b"\n") + 1 or len(self._unread))

    def _fill(self) -> bool:
        if not (seconds := self._seconds_left()):
            raise TimeoutError
        data = self._receive(seconds)
        self._unread += data
        return bool(data)

    def _seconds_left(self) -> float:
        return min(max(0, self._deadline - time.monotonic()), threading.TIMEOUT_MAX)
