"""micro-rt beside the TFLM wheel, LiteRT's reference kernels and XNNPACK, as Markdown tables.

Each model gets a fresh process, in which the contenders take turns for several rounds and the best round counts.
It needs the extras ``tflm`` and ``litert``.
"""

import argparse
import os
import platform
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import micro_rt
from micro_rt.oracles.worker import IMPORTERS
from micro_rt.runtime.api import program_for

WHEEL, XNNPACK, GENERATED = "TFLM wheel", "XNNPACK", "micro-rt, `jit`"
JIT_BATCH, NUMPY_BATCH, XNNPACK_BATCHES = 2048, 128, (1, 16, 256)
COMPARED = 64
"""The vectors whose outputs are compared with the wheel's."""
WORK_PER_TURN = 10**8
"""Multiply-adds that a real runtime does in each round, if its batch is not larger anyway."""


@dataclass
class Contender:
    """``run`` gives the outputs of the first so many vectors, of which it is timed on ``count``."""

    name: str
    run: Callable[[int], list[np.ndarray]]
    count: int
    note: str = ""
    seconds: float = field(default=np.inf, init=False)
    wall_seconds: float = field(default=np.inf, init=False)

    def take_turn(self) -> None:
        start, wall_start = time.process_time(), time.perf_counter()
        self.run(self.count)
        self.seconds = min(self.seconds, (time.process_time() - start) / self.count)
        self.wall_seconds = min(self.wall_seconds, (time.perf_counter() - wall_start) / self.count)


@dataclass
class Report:
    """``rows`` hold a name, seconds per vector and the share of equal vectors."""

    model: str
    is_float: bool
    work: int
    rows: list[tuple[str, float, float]]
    compile_seconds: float
    two_threads: float

    def seconds(self, name: str) -> float:
        return next(seconds for label, seconds, _ in self.rows if label.startswith(name))


def random_inputs(model) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [
        rng.random((JIT_BATCH, *x.shape), np.float32).astype(x.dtype)
        if x.dtype.kind == "f"
        else rng.integers(np.iinfo(x.dtype).min, np.iinfo(x.dtype).max, (JIT_BATCH, *x.shape), x.dtype, endpoint=True)
        for x in model.inputs
    ]


def one_by_one(oracle: str, model, inputs):
    session = IMPORTERS[oracle]()(model.source, 2**24)

    def run(count):
        vectors = [session.invoke([array[number] for array in inputs]) for number in range(count)]
        return [np.stack(outputs) for outputs in zip(*vectors, strict=True)]

    return run


def xnnpack(model, inputs, batch: int):
    """None if the model cannot take so many vectors at once."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=model.source, num_threads=1)
    sources, results = (
        [each["index"] for each in details()]
        for details in (interpreter.get_input_details, interpreter.get_output_details)
    )

    def run(count):
        batches = []
        for start in range(0, count, batch):
            for index, array in zip(sources, inputs, strict=True):
                interpreter.set_tensor(index, np.reshape(array[start : start + batch], (-1, *array.shape[2:])))
            interpreter.invoke()
            batches.append([interpreter.get_tensor(index) for index in results])
        by_output = zip(zip(*batches, strict=True), model.outputs, strict=True)
        return [np.stack(arrays).reshape(len(arrays) * batch, *y.shape)[:count] for arrays, y in by_output]

    try:
        for index, x in zip(sources, model.inputs, strict=True):
            interpreter.resize_tensor_input(index, (batch * x.shape[0], *x.shape[1:]))
        interpreter.allocate_tensors()
        run(batch)
    except (RuntimeError, ValueError):
        return None
    return run


def measure(path: Path, rounds: int) -> Report:
    model = micro_rt.load(path)
    inputs, work = random_inputs(model), program_for(model, "tflm").cost.operations
    is_float = all(each.type == "float32" for each in model.main.tensors if not each.is_constant)

    def ours(engine, target="tflm", threads=1):
        return lambda count: micro_rt.run(model, [array[:count] for array in inputs], target, engine, threads)

    first_call, later_call = (Contender("", ours("jit"), 1) for _ in range(2))
    first_call.take_turn()
    later_call.take_turn()

    few = int(np.clip(WORK_PER_TURN // work, 1, JIT_BATCH))
    one_thread, two_threads = (Contender(GENERATED, ours("jit", threads=n), JIT_BATCH) for n in (1, 2))
    contenders = [
        Contender(WHEEL, one_by_one("tflm", model, inputs), few),
        Contender("LiteRT reference", one_by_one("litert-ref", model, inputs), few),
        *(
            Contender(XNNPACK, run, min(JIT_BATCH, -(-16 * few // batch) * batch), f", batch {batch}")
            for batch in XNNPACK_BATCHES
            if (run := xnnpack(model, inputs, batch))
        ),
        Contender("micro-rt, `reference`", ours("reference"), NUMPY_BATCH // (4 if is_float else 1)),
        one_thread,
        *[Contender(f"{GENERATED}, `@cortex-m4`", ours("jit", "tflm@cortex-m4"), JIT_BATCH)] * is_float,
    ]
    outputs = [each.run(COMPARED) for each in contenders]
    for _ in range(rounds):
        for each in (*contenders, two_threads):
            each.take_turn()

    rows = [
        (each.name + each.note, each.seconds, share_equal(theirs, outputs[0]))
        for each, theirs in zip(contenders, outputs, strict=True)
        if each.seconds == min(other.seconds for other in contenders if other.name == each.name)
    ]
    scaling = one_thread.wall_seconds / two_threads.wall_seconds
    return Report(path.stem, is_float, work, rows, first_call.seconds - later_call.seconds, scaling)


def share_equal(outputs, expected) -> float:
    """Of the vectors, those with the same bits in every output."""
    ours, theirs = (np.hstack([y.reshape(COMPARED, -1).view(np.uint8) for y in each]) for each in (outputs, expected))
    return float((ours == theirs).all(axis=1).mean())


def hardware() -> str:
    from llvmlite import binding

    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text("utf-8").splitlines() if cpuinfo.exists() else []
    name = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.processor())
    packages = ", ".join(f"{each} {version(each)}" for each in ("numpy", "llvmlite", "tflite-micro", "ai-edge-litert"))
    system = f"{platform.system()}, Python {platform.python_version()}"
    return f"{name} ({binding.get_host_cpu_name()}), {os.cpu_count()} logical CPUs; {system}, {packages}."


def print_tables(reports: list[Report]) -> None:
    print("| Model | Runtime | µs per vector | Times the wheel | Times XNNPACK | GMAC/s | Equal to the wheel |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for report in reports:
        for number, (name, seconds, share) in enumerate(report.rows):
            wheel, fastest = report.seconds(WHEEL) / seconds, report.seconds(XNNPACK) / seconds
            figures = f"{seconds * 1e6:,.1f} | {wheel:.1f} | {fastest:.2f} | {report.work / seconds / 1e9:.1f}"
            print(f"| {'' if number else report.model} | {name} | {figures} | {share:.0%} |")
    if ratios := [each.seconds(XNNPACK) / each.seconds(GENERATED) for each in reports if not each.is_float]:
        print(f"\nOver the quantized models, `jit` is {statistics.geometric_mean(ratios):.2f} times as fast as XNNPACK")
        print("(geometric mean).")
    print("\n| Model | First call: loading LLVM and compiling, s | Two threads, times one |\n|---|--:|--:|")
    for report in reports:
        print(f"| {report.model} | {report.compile_seconds:.2f} | {report.two_threads:.2f} |")
    print(f"\n{hardware()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL", help="a .tflite file without state")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        print_tables([pool.submit(measure, path, arguments.rounds).result() for path in arguments.models])


if __name__ == "__main__":
    main()
