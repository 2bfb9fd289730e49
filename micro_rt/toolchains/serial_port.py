"""The launcher for a real board: its serial port, through pyserial."""

import contextlib
import time

from micro_rt.errors import InputError
from micro_rt.toolchains.connection import Connection

DEFAULT_BAUD = 115_200
_READ_SECONDS, _WRITE_SECONDS = 0.02, 1.0


class SerialPort(Connection):
    """A device such as ``/dev/ttyACM0`` or ``COM3``, or one of pyserial's URLs. Its output ends if it is unplugged."""

    def __init__(self, port: str, baud: int = DEFAULT_BAUD) -> None:
        super().__init__()
        try:
            import serial
        except ImportError:
            raise InputError('a serial port needs pyserial. Install it with: pip install "micro-rt[serial]"') from None
        write_timeout = None if port.lower().startswith("rfc2217:") else _WRITE_SECONDS  # which refuses to have one
        try:
            self._port = serial.serial_for_url(
                port, baud, timeout=_READ_SECONDS, write_timeout=write_timeout, exclusive=True
            )
        except (OSError, ValueError, OverflowError) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"cannot open {port}: {reason}. `python -m serial.tools.list_ports` lists ports") from None

    def send(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            self._port.write(data)

    def close(self) -> None:
        with contextlib.suppress(Exception):  # an unplugged port raises what its system has, such as termios.error
            self._port.reset_output_buffer()  # or closing would wait for a board that does not read
        self._port.close()

    def _receive(self, seconds: float) -> bytes:
        """Setting the port's own timeout for each read would configure the port again."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            try:
                if data := self._port.read(self._port.in_waiting or 1):
                    return bytes(data)
            except OSError:
                return b""
        raise TimeoutError
