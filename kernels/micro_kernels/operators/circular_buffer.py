"""CIRCULAR_BUFFER, which gives a streaming convolution the last few time steps of its input."""

from micro_kernels.primitives.arrays import Array
from micro_kernels.status import Status


def circular_buffer(x: Array, history: Array | None, output: Array) -> Status:
    """Drop the oldest slot of ``history`` (batch, slots, width, depth), append ``x``, and give the result.

    Only the first batch moves. Without a history just the newest slot is written.
    """
    if history is None:
        output[:, 0, -1] = x[:, 0, 0]
        return Status.OK
    history[:, 0, :-1] = history[:, 0, 1:]
    history[:, 0, -1] = x[:, 0, 0]
    output[...] = history
    return Status.OK
