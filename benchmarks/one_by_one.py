"""micro-rt beside the TFLM wheel where vectors come one after the other, as a Markdown table.

A model with state runs as one sequence through `micro_rt.run`, and any other through an `Interpreter`. Each gets a
fresh process, in which the two take turns for several rounds and the best round counts. It needs the extra ``tflm``.
"""

import argparse
import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from speed import Contender, hardware, one_by_one, random_inputs

import micro_rt
from micro_rt.runtime.api import program_for

SEQUENCE, INFERENCES = 2048, 256
"""The vectors of a round, which are also those whose outputs are compared."""
WHEEL_SECONDS = 0.05
"""The length of the wheel's turn."""


def interpreted(model, inputs):
    interpreter = micro_rt.Interpreter("tflm", engine="jit")
    interpreter.import_model(model)
    positions = range(len(model.outputs))

    def invoke(number):
        for position, array in enumerate(inputs):
            interpreter.input_data(position)[...] = array[number]
        interpreter.run()
        return [interpreter.output_data(position) for position in positions]

    return lambda count: [np.stack(outputs) for outputs in zip(*map(invoke, range(count)), strict=True)]


def measure(path: Path, rounds: int) -> str:
    warnings.simplefilter("ignore", micro_rt.HazardWarning)
    model = micro_rt.load(path)
    inputs = random_inputs(model)
    if program_for(model, "tflm").keeps_state:
        ours = Contender("`run`", lambda n: micro_rt.run(model, [x[:n] for x in inputs], "tflm", "jit", 1), SEQUENCE)
    else:
        ours = Contender("`Interpreter`", interpreted(model, inputs), INFERENCES)
    first_call, wheel = Contender("", ours.run, 2), Contender("", one_by_one("tflm", model, inputs), 16)
    first_call.take_turn()
    pairs = zip(ours.run(ours.count), wheel.run(ours.count), strict=True)
    is_equal = all(got.tobytes() == expected.tobytes() for got, expected in pairs)

    wheel.take_turn()
    wheel.count = int(np.clip(WHEEL_SECONDS / wheel.seconds, wheel.count, ours.count))
    for _ in range(rounds):
        wheel.take_turn()
        ours.take_turn()
    times = f"{wheel.seconds * 1e6:,.0f} | {ours.seconds * 1e6:,.1f} | {wheel.seconds / ours.seconds:.1f}"
    verdict = "equal" if is_equal else "DIFFERENT"
    return f"| {path.stem} | {ours.name} | {times} | {first_call.seconds * first_call.count:.2f} | {verdict} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL", help="a .tflite file")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")
    print("| Model | Through | Wheel, µs | micro-rt, µs | Times the wheel | First call, s | Bits |")
    print("|---|---|--:|--:|--:|--:|---|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for path in arguments.models:
            print(pool.submit(measure, path, arguments.rounds).result(), flush=True)
    print(f"\n{hardware()}")


if __name__ == "__main__":
    main()
