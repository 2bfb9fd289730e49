"""Recorded kernel calls, and the builds that they name."""

from functools import cache

import numpy as np

from micro_kernels import CPUS
from micro_kernels.primitives.cpu import with_tizenrt_libm
from tests.support.paths import GOLDEN

BUILDS = {**CPUS, **{f"{name}+tizenrt": with_tizenrt_libm(cpu) for name, cpu in CPUS.items() if name != "host"}}


@cache
def recording(name):
    """``golden/kernels/<name>.npz`` as ``{case: {key: read-only array}}``."""
    cases = {}
    with np.load(GOLDEN / "kernels" / f"{name}.npz") as arrays:
        for path, array in arrays.items():
            case, key = path.split("/")
            array.flags.writeable = False
            cases.setdefault(case, {})[key] = array
    return cases


def as_floats(bits):
    return bits.view(f"f{bits.itemsize}")
