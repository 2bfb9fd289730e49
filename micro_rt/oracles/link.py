"""Requests to a board's agent over a line that may damage or lose bytes, and what else the board prints there."""

import re
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator

from micro_rt.errors import InputError
from micro_rt.files.text import excerpt
from micro_rt.oracles.frames import FRAME_TEXT, FROM_BOARD, MOST_DATA, TO_BOARD, Frame, Kind, decode
from micro_rt.readers.dumps.messages import Message, Trouble, messages
from micro_rt.toolchains.connection import Connection

_SMALL_DATA, _LEAST_DATA, _MANY_TRIES = 24, 4, 8
"""A small frame fits a receive buffer of 64 bytes. Less is mostly header, and a last resort after many tries."""
_LEAST_PATIENCE, _FIRST_PATIENCE, _MOST_PATIENCE = 0.03, 0.5, 2.0
"""Seconds before a request without an answer is sent again. They fall below the first only once the line has failed."""
_AFTER_A_CRASH = 3.0
"""Seconds that are still waited once the board has said that it has crashed."""
_LONGEST_LINE = 4096
_LAST_LINES = 3
_ECHO = re.compile(rf"{re.escape(TO_BOARD)}[A-Za-z0-9+/]{{23,}}".encode())
_DAMAGED_FRAME = re.compile(rf"{FROM_BOARD}[A-Za-z0-9+/]{{6}}[^ ]{{10,}}$|^{FROM_BOARD}[A-Za-z0-9+/][^ ]*$".encode())
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class BoardError(InputError):
    """A board that cannot go on: it is silent, has restarted, has failed or holds another model."""


class Console:
    """What a board prints beside its frames: the last lines, and the first with each kind of bad news.

    ``garbled`` counts the lines that are no text.
    """

    def __init__(self) -> None:
        self.garbled = 0
        self._last: deque[str] = deque(maxlen=_LAST_LINES)
        self._messages: dict[Trouble, Message] = {}

    def add(self, line: str) -> Trouble | None:
        if line.isprintable() and "\ufffd" not in line:
            self._last.append(line)
        else:
            self.garbled += 1
        for each in messages(0, line, None):
            if isinstance(each, Message) and each.trouble not in (Trouble.FAILED_TEST, Trouble.DAMAGED_LINE):
                self._messages.setdefault(each.trouble, each)
                return each.trouble
        return None

    @property
    def bad_news(self) -> str | None:
        """A sentence on the line that tells most."""
        found = next((self._messages[each] for each in Trouble if each in self._messages), None)
        return found and f"The board printed {excerpt(found.text, 100)}. {found.trouble.meaning}"

    @property
    def last_words(self) -> str | None:
        quoted = ", ".join(excerpt(line, 80) for line in self._last)
        return self.bad_news or (f"It last printed {quoted}" if quoted else None)


class Link:
    """One request at a time, repeated until it is answered. ``repeats`` counts how often that took another try.

    ``boot_news`` is a sentence on bad news that came before the agent's first answer.
    Frames grow while they come through, and shrink when they do not. So the line's speed need not be known.
    """

    def __init__(self, connection: Connection) -> None:
        self.console = Console()
        self.boot_news: str | None = None
        self.repeats = 0
        self._connection = connection
        self._number = secrets.randbits(32)  # answers to an earlier session may still be on their way
        self._size = _SMALL_DATA
        self._patience = _FIRST_PATIENCE
        self._unfinished = b""
        self._deadline = 0.0
        self._is_greeted = False
        self._damaged = self._echoes = self._starts = 0

    def ask(self, request: Callable[[int], Frame], seconds: float, *, usual: float = 0.0) -> Frame:
        """The answer to ``request(size)``, where ``size`` is how much data a frame should now carry.

        A busy board is left alone for longer than is ``usual`` for this request, since its UART may overflow.
        Raises `TimeoutError` after ``seconds``, and `BoardError` if the board has gone or restarted.
        """
        self._number = (self._number + 1) % 2**32
        self._damaged = self._echoes = self._starts = 0
        self._deadline = time.monotonic() + seconds
        patience, is_overdue, earlier = self._patience, False, self.repeats
        while (sent := time.monotonic()) < self._deadline:
            frame = request(self._size)._replace(number=self._number)
            self._connection.send(frame.line())
            try:
                if answer := self._answer(frame, patience, usual):
                    # An overdue answer may be to any of the tries, so its time is unknown.
                    self._learn(frame, patience if is_overdue else 3 * (time.monotonic() - sent))
                    return answer
                is_overdue = False
            except TimeoutError:
                patience, is_overdue = min(2 * patience, _MOST_PATIENCE), True
            if self._is_greeted and (self._damaged or frame.kind < Kind.SUM_MODEL):
                self.repeats += 1
                least = min(self._size, _SMALL_DATA) if self.repeats - earlier < _MANY_TRIES else _LEAST_DATA
                self._size = max(least, self._size // 2)
        self._hear(self._unfinished)
        raise TimeoutError

    def error(self, what: str, advice: str | None = None) -> BoardError:
        """``what`` happened, with the board's own words. The ``advice`` is for a board that has not explained it."""
        rest = () if self.console.bad_news else (self.boot_news, advice)
        return BoardError(". ".join(filter(None, (what, self.console.last_words, *rest))))

    def silence(self, wait: str, advice: str | None) -> BoardError:
        """The error for a request that had no answer, with a better ``advice`` if what came instead gives one."""
        if self._damaged > 2 or (self.console.garbled and not (self._is_greeted or self._starts)):
            return self.error(
                f"no answer {wait} can be read", "The board's bytes come damaged: check the baud rate and the wiring"
            )
        if self._starts > 1:
            advice = f"Its agent has started {self._starts} times: the board keeps restarting"
        elif self._starts:
            advice = "Its agent has started, but hears nothing: check golden_getc and the wire to the board"
        elif self._echoes:
            advice = "The requests come back unchanged: something other than the agent reads them"
        return self.error(f"the board is silent: no answer {wait}", advice)

    def _learn(self, request: Frame, patience: float) -> None:
        """From a request that was answered, and for which so much ``patience`` would be ample."""
        if request.kind == Kind.HELLO:  # what was printed until now is of the boot, or of an earlier run
            self.boot_news = self.console.bad_news and f"Before this run: {self.console.bad_news}"
            self._is_greeted, self.console = True, Console()
        elif request.kind in (Kind.WRITE, Kind.READ):
            least = _LEAST_PATIENCE if self.repeats else _FIRST_PATIENCE
            self._patience = min(max(least, patience, self._patience / 2), _MOST_PATIENCE)
            self._size = min(MOST_DATA, self._size + self._size // 4)

    def _answer(self, request: Frame, patience: float, usual: float) -> Frame | None:
        """None asks for the request again at once."""
        self._wait(patience)
        while True:
            frames = list(self._next_frames())
            if self._is_greeted and any(each.kind == Kind.STARTED for each in frames):
                raise self.error("the board has restarted", "A watchdog, a fault or its supply may have reset it")
            own = [each for each in frames if each.number == request.number and each.kind != Kind.STARTED]
            if answer := next((each for each in own if each.kind not in (Kind.BUSY, Kind.DAMAGED)), None):
                return answer
            if any(each.kind == Kind.DAMAGED for each in frames):
                return None
            if own:
                self._wait(2 * usual + (patience if self.repeats else _MOST_PATIENCE))

    def _wait(self, seconds: float) -> None:
        self._connection.set_deadline(min(seconds, self._deadline - time.monotonic()))

    def _next_frames(self) -> Iterator[Frame]:
        """Those in the next bytes. One that was damaged on its way here counts as one that the board found damaged."""
        if not (data := self._connection.read_some()):
            self._hear(self._unfinished)
            raise self.error(f"the board has gone: {self._connection.ending()}")
        *lines, last = (self._unfinished + data).replace(b"\r", b"\n").split(b"\n")
        self._unfinished = last[-_LONGEST_LINE:]
        for line in filter(None, lines):
            rest = line
            for found in FRAME_TEXT.finditer(line):
                if frame := decode(found[1]):
                    rest = rest.replace(found[0], b"")
                    self._damaged += frame.kind == Kind.DAMAGED
                    self._starts += frame.kind == Kind.STARTED
                    yield frame
            if _DAMAGED_FRAME.search(rest):
                self._damaged += 1
                yield Frame(Kind.DAMAGED)
            self._hear(rest)

    def _hear(self, line: bytes) -> None:
        self._echoes += bool(_ECHO.search(line))
        line = _ECHO.sub(b"", _DAMAGED_FRAME.sub(b"", line))
        text = _COLOUR.sub("", line[:_LONGEST_LINE].decode("utf-8", errors="replace")).expandtabs().strip()
        if text and self.console.add(text) is Trouble.CRASH and self._is_greeted:
            self._deadline = min(self._deadline, time.monotonic() + _AFTER_A_CRASH)
