"""The ``micro-rt`` process, which is also ``python -m micro_rt``."""

import gc
import io
import os
import sys


def start() -> int:
    """Most of a short command is its imports, so they run without garbage collection and without BLAS's thread pool."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # micro-rt has threads of its own
    _secure_streams()
    gc.disable()
    from micro_rt.cli import main

    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    status = main()
    gc.freeze()  # Otherwise Python takes all objects apart as it ends, which is a tenth of a search for causes.
    return status


def _secure_streams() -> None:
    """Make every loss of output an OSError.

    Python has None for a stream that was closed. The null device takes its descriptor, so that no file does; for input
    and output it is opened the wrong way round, so that using them fails. Under PYTHONUNBUFFERED, Python drops the
    rest of a write that a full disk has cut short, where a buffer would try again and meet the error.
    """
    for name, mode, access in ("stdin", "r", os.O_WRONLY), ("stdout", "w", os.O_RDONLY), ("stderr", "w", os.O_WRONLY):
        stream = getattr(sys, name)
        if stream is None:
            descriptor = os.open(os.devnull, access)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8", closefd=False))
        elif isinstance(stream.buffer, io.FileIO):
            setattr(sys, name, os.fdopen(stream.fileno(), mode, buffering=1, encoding=stream.encoding, closefd=False))


if __name__ == "__main__":
    sys.exit(start())
