"""Recorded kernel calls, and the builds that they name."""

from functools import cache

import numpy as np

from micro_kernels import CPUS
from micro_kernels.primitives.cpu import with_picolibc, with_tizenrt_libm
from micro_rt.targets.cpus import ALIASES
from tests.support.paths import GOLDEN

CORES = {**CPUS, **{name: CPUS[ALIASES[name]] for name in ("cortex-m23", "cortex-m33")}}
"""The CPUs, and the other cores that are recorded."""

BUILDS = {
    **{name: cpu for name, cpu in CORES.items() if cpu.architecture != "riscv"},
    **{f"cortex-m{n}+tizenrt": with_tizenrt_libm(CPUS[f"cortex-m{n}"]) for n in (3, 4, 7, 55)},
    **{f"{name}+picolibc": with_picolibc(cpu) for name, cpu in CPUS.items() if name != "host"},
}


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
