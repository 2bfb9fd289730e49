"""The frames that pass between micro-rt and the agent in ``golden_serve.c``, whose template reads these constants.

A frame is one line: a marker, then base64 without padding of a header, data and the CRC-32 of both. As text it
survives a console that translates line ends or acts on control characters, and the markers tell an echo from an answer.
"""

import base64
import enum
import re
import struct
import zlib
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import round_up

PROTOCOL = 1
TO_BOARD, FROM_BOARD = "^", "~"
MOST_DATA = 512
HEADER = struct.Struct("<BIII")
FRAME_TEXT = re.compile(rf"{FROM_BOARD}([A-Za-z0-9+/]+)".encode())

_ALIGNMENT = 16


class Kind(enum.IntEnum):
    """What a frame asks or answers, with the meaning of its ``a``, ``b`` and ``data``."""

    HELLO = 1
    """Answered by READY: the protocol, the inferences since boot, and the CRC-32 of the bundle's model."""
    WRITE = 2
    """Store the data at offset ``a`` of the inputs. Answered by DATA, whose ``b`` counts the bytes."""
    READ = 3
    """``b`` bytes from offset ``a`` of the outputs, or of the tensor at which the run is paused. Answered by DATA."""
    SUM_MODEL = 4
    """From here to NEXT a request may take long. The agent says BUSY first, and never carries one out twice."""
    RESET = 5
    RUN = 6
    """Fill the outputs with the byte ``a``, and invoke. DONE brings the first ``b`` bytes of the outputs."""
    STEP = 7
    """As RUN, but it is PAUSED at each tensor that the glue shows: ``a`` is the index, and ``b`` the CRC-32."""
    NEXT = 8
    READY = 16
    DATA = 17
    BUSY = 18
    PAUSED = 19
    DONE = 20
    """``a`` is what the firmware's function returned, and ``b`` the sum for SUM_MODEL."""
    ABSENT = 21
    """The firmware lacks the optional function."""
    DAMAGED = 22
    STARTED = 23
    """The agent has had no HELLO since it began. It says so unasked, and in answer to any other request."""


class Frame(NamedTuple):
    """A request, or an answer with its request's ``number``."""

    kind: int
    number: int = 0
    a: int = 0
    b: int = 0
    data: bytes = b""

    def line(self) -> bytes:
        body = HEADER.pack(self.kind, self.number, self.a, self.b) + self.data
        text = base64.b64encode(body + zlib.crc32(body).to_bytes(4, "little"))
        return TO_BOARD.encode() + text.rstrip(b"=") + b"\n"


def decode(text: bytes) -> Frame | None:
    """The frame whose base64 this is, unless it is damaged."""
    if len(text) % 4 == 1:
        return None
    whole = base64.b64decode(text + b"==")
    body, checksum = whole[:-4], int.from_bytes(whole[-4:], "little")
    if len(body) < HEADER.size or zlib.crc32(body) != checksum:
        return None
    return Frame._make((*HEADER.unpack_from(body), body[HEADER.size :]))


def offsets(tensors: Sequence[Tensor]) -> list[int]:
    """Where each tensor begins in the agent's buffer, and last where the buffer ends."""
    starts = [0, *accumulate(round_up(tensor.nbytes, _ALIGNMENT) for tensor in tensors[:-1])]
    return [*starts, starts[-1] + tensors[-1].nbytes] if tensors else [0]
