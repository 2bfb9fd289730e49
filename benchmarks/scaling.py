"""CPU time and peak memory of each kind of job at a usual size and at ten times that, as a Markdown table."""

import contextlib
import io
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np

import micro_rt
from micro_rt.cli import main as command
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.readers.dumps import parse_dump

Job = Callable[[], object]


def dense_model(layers: int, width: int) -> bytes:
    rows = [tensor("int8", (1, width), 0.5) for _ in range(layers + 1)]
    codes = np.random.default_rng(0).integers(-127, 128, (width, width))
    weights, bias = (lambda: constant("int8", codes, 0.1 / width)), constant("int32", np.zeros(width), 0.05 / width)
    return build(*(layer("FULLY_CONNECTED", [x, weights(), bias], y) for x, y in pairwise(rows))).source


def load_and_run(data: bytes, count: int = 1) -> Job:
    (x,) = micro_rt.load(data).inputs
    return lambda: micro_rt.run(micro_rt.load(data), [np.ones((count, *x.shape), x.dtype)], engine="reference")


def load_source(data: bytes) -> Job:
    source = f"unsigned char model[] = {{{', '.join(map(hex, data))}}};".encode()
    return lambda: micro_rt.load(source)


def on_command_line(data: bytes, line: str) -> Job:
    def job() -> None:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            Path("model").write_bytes(data)
            with contextlib.redirect_stdout(io.StringIO()):
                if code := command(line.split()):
                    raise SystemExit(code)

    return job


def read_lines(line: str, length: int, values_per_line: int) -> Job:
    data = "".join(line.format(index=index, code=index % 100, address=16 * index) for index in range(length)).encode()
    return lambda: parse_dump(data, "int8", length * values_per_line)


LOG_LINE = "I ({index}) app: output[{index}] = {code}\n"
XXD_LINE = "{address:08x}: 80ff 0001 7fb3 2a9c 0563 fd40 0000 0000  ......*..c.@....\n"
JOBS: dict[str, Callable[[int], Job]] = {
    "Load and run 100 layers": lambda times: load_and_run(dense_model(100 * times, 16)),
    "`inspect` 100 layers": lambda times: on_command_line(dense_model(100 * times, 16), "inspect model --json"),
    "Load and run 1 MB of weights": lambda times: load_and_run(dense_model(4, round(500 * times**0.5))),
    "Load 100 kB from C source": lambda times: load_source(dense_model(1, round(316 * times**0.5))),
    "Run 10,000 vectors": lambda times: load_and_run(dense_model(4, 64), 10_000 * times),
    "`golden` with 1,000 vectors": lambda times: on_command_line(
        dense_model(4, 64), f"golden model -o bundle --count {1000 * times} --engine reference"
    ),
    "Read a serial log of 2,000 lines": lambda times: read_lines(LOG_LINE, 2000 * times, 1),
    "Read 2,000 lines of xxd": lambda times: read_lines(XXD_LINE, 2000 * times, 16),
}


def measure(job: Job) -> str:
    """Tracing slows a job down, so it runs twice."""
    start = time.process_time()
    job()
    seconds = time.process_time() - start
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:.3f} s, {peak / 1e6:.1f} MB"


def main() -> None:
    print("| Job | At that size | At ten times that |\n|---|---|---|")
    for name, make in JOBS.items():
        make(1)()  # whatever is imported on first use
        print(f"| {name} | {measure(make(1))} | {measure(make(10))} |", flush=True)


if __name__ == "__main__":
    main()
