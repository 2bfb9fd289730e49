"""The ``micro-rt`` process, which is also ``python -m micro_rt``."""

import gc
import os
import sys


def start() -> int:
    """Most of a short command is its imports, so they run without garbage collection and without BLAS's thread pool."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # micro-rt has threads of its own
    gc.disable()
    from micro_rt.cli import main

    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    return main()


if __name__ == "__main__":
    sys.exit(start())
