"""How often `check` names a cause without a doubt: ``python benchmarks/false_causes.py [--trials N] MODEL...``.

An unrelated mismatch is one whose true cause is none of the guesses, so any cause that is named for it is false. Beside
those, some of the guesses are really made, to see how often a true cause is doubted.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import micro_rt
from micro_kernels.primitives.arrays import Array
from micro_rt.bundles.layers import places_of
from micro_rt.diagnosis.causes import FAMILIES, Search, builds, search
from micro_rt.diagnosis.causes.case import Case, Guess
from micro_rt.diagnosis.causes.trial import Family
from micro_rt.diagnosis.evidence import Evidence, ShownValues
from micro_rt.diagnosis.runner import Runner
from micro_rt.readers.dumps import Dump
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute
from micro_rt.runtime.program import Program
from micro_rt.stimuli.faults import FAULTS
from micro_rt.stimuli.seeded import RandomStream, Stimuli, stacked

RUN = 8
"""The vectors of a whole run."""
PRINTED_DECIMALS = 3
"""Of float outputs, which in full would hardly ever fit by chance."""
PLANTED = ("wrong-channel-bias", "input-zero-point-dropped", "last-tap-dropped", "truncation", "single-rounding")


class Bench:
    """A model with a few vectors. The guesses at its build do not depend on the dump, so they are computed once."""

    def __init__(self, program: Program, seed: int) -> None:
        self.program, self.random = program, RandomStream(seed, "false causes")
        self.inputs = self.fresh_inputs()
        self._right = self.outputs(program, self.inputs)
        self._runner = Runner()
        self._families = [{name: _remembered(family) for name, family in group.items()} for group in FAMILIES]

    def fresh_inputs(self) -> list[Array]:
        stimuli = Stimuli(self.program.model, 1 + int(self.random.below(2**30)))
        return stacked([next(stimuli.candidates(number)) for number in range(6, 6 + RUN)])

    def outputs(self, program: Program, inputs: Sequence[Array]) -> Array:
        return execute(program, inputs, engine="reference").outputs[0]

    def searched(self, board: Array, vectors: Array) -> Search | None:
        """None if the board's values match."""
        output, values = self.program.model.outputs[0], board[vectors].reshape(len(vectors), -1)
        place = next(each for each in places_of(self.program.model) if each.tensor is output)
        dump = Dump(values)
        if values.dtype.kind == "f":
            printed, margin = values.astype(np.float64).round(PRINTED_DECIMALS), 0.5 * 10.0**-PRINTED_DECIMALS
            dump = Dump(printed.astype(values.dtype), low=printed - margin, high=printed + margin)
        evidence = Evidence((ShownValues(place, vectors, dump),))
        case = Case(self.program, self.inputs, evidence, {output.index: self._right}, runner=self._runner)
        return search(case, self._families) if case.differing.size else None


def _remembered(family: Family) -> Family:
    guesses: list[Guess] = []

    def remembered(guess: Guess) -> Guess:
        predict = cache(lambda vectors: guess.predict(np.array(vectors)))
        return replace(guess, predict=lambda vectors: predict(tuple(vectors)))

    def generate(case: Case) -> list[Guess]:
        guesses[:] = guesses or map(remembered, family(case))
        return guesses

    return generate if family.__module__ == builds.__name__ else family


def another_input(bench: Bench) -> Array:
    return bench.outputs(bench.program, bench.fresh_inputs())


def noisy_input(bench: Bench) -> Array:
    return bench.outputs(bench.program, [_disturbed(each, bench.random) for each in bench.inputs])


def other_weights(bench: Bench) -> Array:
    steps = [step for step in bench.program.steps if step.node.name in ("CONV_2D", "FULLY_CONNECTED")]
    step = steps[int(bench.random.below(len(steps)))]
    assert step.call
    x, weights, bias = step.call.operands
    assert weights.tensor
    changed = replace(weights.tensor, data=_disturbed(np.asarray(weights.tensor.data), bench.random))
    call = replace(step.call, operands=(x, replace(weights, tensor=changed), bias))
    return bench.outputs(bench.program.with_calls({step: call}), bench.inputs)


def _disturbed(values: Array, random: RandomStream) -> Array:
    """With noise whose size is anything from 1/256 to 1/8 of their range."""
    low, high = float(values.min()), float(values.max())
    noise = (random.uniform(*values.shape) - 0.5) * (high - low) * 2 ** (-7 + 5 * random.uniform())
    noisy = np.clip(values + noise, low, high)
    return np.asarray(noisy if values.dtype.kind == "f" else np.rint(noisy), values.dtype)


UNRELATED: Mapping[str, Callable[[Bench], Array]] = {
    "another input": another_input,
    "noise on the input": noisy_input,
    "other weights": other_weights,
}


def planted(bench: Bench) -> Iterator[tuple[str, Array]]:
    """Each of a few faults, in every layer that it applies to."""
    for fault in FAULTS:
        if fault.name in PLANTED:
            calls = {step: call for step in bench.program.steps if step.call and (call := fault.apply(step.call))}
            yield fault.name, bench.outputs(bench.program.with_calls(calls), bench.inputs)


def measure(program: Program, trials: int, seed: int = 0) -> Counter[str]:
    """Each trial makes each kind of unrelated mismatch, and shows one vector of it, and every fourth also a run."""
    bench, counts = Bench(program, seed), Counter[str]()
    for trial in range(trials):
        for board in (make(bench) for make in UNRELATED.values()):
            for vectors in [np.array([trial % RUN])] + [np.arange(RUN)] * (trial % 4 == 0):
                if found := bench.searched(board, vectors):
                    counts.update(unrelated=1, named=bool(found.causes), sure=bool(found.causes and not found.doubts))
    for name, board in planted(bench):
        for size, vectors in (("one", np.array([0])), ("run", np.arange(RUN))):
            if found := bench.searched(board, vectors):
                counts.update({size: 1, f"{size} sure": name in found.causes and not found.doubts})
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--trials", type=int, default=48)
    arguments, total = parser.parse_args(), Counter[str]()
    print(
        f"| Model | Output | Unrelated | Get a cause | Without a doubt | Sure of a true one: 1 vector | {RUN} vectors |"
    )
    print("|---|---|--:|--:|--:|--:|--:|")
    for path in arguments.models:
        program = program_for(micro_rt.load(path))
        total.update(counts := measure(program, arguments.trials))
        print(_row(path.stem, str(program.model.outputs[0]), counts), flush=True)
    print(_row("All", "", total))


def _row(model: str, output: str, counts: Counter[str]) -> str:
    true = (f"{counts[f'{size} sure']} of {counts[size]}" for size in ("one", "run"))
    return (
        f"| {model} | {output} | {counts['unrelated']:,} | {counts['named']} | {counts['sure']} | {' | '.join(true)} |"
    )


if __name__ == "__main__":
    main()
