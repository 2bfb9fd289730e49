"""The error and the speed of kernels/examples/softmax_table.c: ``python benchmarks/softmax_table.py``.

The speed is set against kernels/examples/softmax.c, which has onert-micro's arithmetic. Needs GCC or Clang.
"""

import ctypes
import tempfile
import time
from pathlib import Path

import numpy as np

import micro_rt
from micro_rt.model.builder import build, layer, tensor
from micro_rt.runtime.user_kernels.c_kernel import HEADER
from micro_rt.toolchains.toolchain import host_toolchain

EXAMPLES = Path(__file__).parents[1] / "kernels" / "examples"
VALUES, SCALE = 1_000_000, 0.0625


class SoftmaxParams(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_float if name == "beta" or name.endswith("scale") else ctypes.c_int)
        for name in ("beta", "num_rows", "row_size", "input_scale", "output_scale", "input_zp", "output_zp")
    )


def nanoseconds_per_value(function, *arguments):
    def once():
        start = time.process_time_ns()
        function(*arguments)
        return time.process_time_ns() - start

    return min(once() for _ in range(9)) / VALUES


def measure(library, kernel, row_size):
    x = np.random.default_rng(0).integers(-128, 128, (VALUES // row_size, row_size), np.int8)
    y, table = np.empty_like(x), np.empty(256, np.uint16)
    model = build(layer("SOFTMAX", [tensor("int8", x.shape, SCALE)], tensor("int8", x.shape, 1 / 256, -128), beta=1.0))
    for target in ("onert-micro", "tflm"):
        report = micro_rt.compare_kernel(kernel, "SOFTMAX", model, [x[None]], target=target)
        print(f"rows of {row_size}, {target}: {report.differing / VALUES:.3%} differ, by up to {report.largest_step}")

    params = SoftmaxParams(1.0, len(x), row_size, SCALE, 1 / 256, 0, -128)
    library.softmax_table_prepare(table.ctypes, ctypes.c_double(SCALE))
    slow = nanoseconds_per_value(library.softmax_int8, ctypes.byref(params), x.ctypes, y.ctypes)
    fast = nanoseconds_per_value(library.softmax_table, table.ctypes, len(x), row_size, x.ctypes, y.ctypes)
    print(f"rows of {row_size}: {slow:.1f} ns per value with exp, {fast:.1f} ns with the table")


def main():
    sources = EXAMPLES / "softmax_table.c", EXAMPLES / "softmax.c"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "softmax.so")
        flags = "-shared", "-fPIC", f"-I{HEADER.parent}"
        host_toolchain().build(sources, path, flags)
        library, kernel = ctypes.CDLL(str(path)), micro_rt.CKernel(sources[0])
        for row_size in (10, 100):
            measure(library, kernel, row_size)


if __name__ == "__main__":
    main()
