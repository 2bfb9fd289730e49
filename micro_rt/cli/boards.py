"""``--board`` and the flags that say how to reach one."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from signal import SIGTERM

import click

from micro_rt.cli import options
from micro_rt.errors import InputError
from micro_rt.toolchains.connection import Connection
from micro_rt.toolchains.host import HostProcess
from micro_rt.toolchains.serial_port import DEFAULT_BAUD, SerialPort
from micro_rt.toolchains.toolchain import split_words


@dataclass(frozen=True)
class BoardFlags:
    """The way to a board, not yet opened."""

    port: str | None
    baud: int | None
    command: str | None
    timeout: float | None

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """Meanwhile SIGTERM acts as Ctrl-C does, or a CI job that is cancelled would leave its emulator running."""
        with ExitStack() as stack:
            with suppress(ValueError):  # only the main thread has signals
                stack.callback(signal.signal, SIGTERM, signal.signal(SIGTERM, signal.default_int_handler))
            yield stack.enter_context(self._open())

    def _open(self) -> Connection:
        if self.port is not None:
            return SerialPort(self.port, self.baud or DEFAULT_BAUD)
        words = split_words(self.command or "", "--board-command")
        if not words:
            raise InputError("--board-command is empty")
        try:
            return HostProcess(words, merged=True, whole_group=True)
        except OSError as error:
            raise InputError(f"cannot run {words[0]}: {error.strerror}") from None


board_flags = options.grouped(
    "board",
    BoardFlags,
    click.option("--board", "port", metavar="PORT", help="A board's serial port: a device, or a URL of pyserial's."),
    click.option("--baud", type=click.IntRange(min=1), metavar="N", help=f"The port's speed. Default: {DEFAULT_BAUD}."),
    click.option(
        "--board-command", "command", metavar="COMMAND", help="A program whose stdin and stdout are a board's."
    ),
    click.option(
        "--board-timeout",
        "timeout",
        type=click.FloatRange(min=0, min_open=True),
        callback=options.not_nan,
        metavar="SECONDS",
        help="The longest wait for the board. Default: by the model's size and the board's pace.",
    ),
)
