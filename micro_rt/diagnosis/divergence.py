"""Where two targets differ on one model, and an input that shows it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import differing
from micro_rt.bundles.layers import places_of
from micro_rt.errors import InputError, MicroRtError, ModelError
from micro_rt.runtime.batch import computed_tensors, execute
from micro_rt.runtime.comparison import Comparison, LayerError, compare_layers, compare_outputs
from micro_rt.runtime.cost import KERNEL_CALL
from micro_rt.runtime.machine import Machine, State, Values, run_layer, try_vector
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import vector_count
from micro_rt.stimuli.aiming import aimed_vectors
from micro_rt.stimuli.seeded import Stimuli, stacked
from micro_rt.targets.verdict import Finding, Step

_BUDGET = 10**10
"""Multiply-adds on each target."""
_FEWEST_VECTORS, _MOST_VECTORS = 32, 20_000
_OPERATIONS_PER_UNIT = 4
"""The multiply-adds that take as long as a unit of cost."""
_FIRST_ROUND, _LONGEST_ROUND = 32, 512
_AIMED_ROUND = 32
_ROUND_BYTES = 2**25


@dataclass(frozen=True)
class Divergence:
    """A comparison of two targets, in which the first one's values are the expected ones.

    The search goes in rounds, and ends with the first in which outputs differ. ``inputs`` are that round's vectors, or
    else those of the round in which a difference got furthest; ``outputs`` and ``layers`` compare the targets on them.
    ``skipped`` of the vectors ``tried`` have no result on one target, or on both; ``first_failure`` says why.
    """

    programs: tuple[Program, Program]
    tried: int
    budget: int
    inputs: Sequence[Array]
    outputs: Comparison
    layers: tuple[LayerError, ...]
    findings: tuple[tuple[Finding, ...], ...]
    skipped: int = 0
    first_failure: MicroRtError | None = None

    @property
    def first_layer(self) -> LayerError | None:
        return next((layer for layer in self.layers if layer.own), None)

    @property
    def failing_inputs(self) -> list[Array] | None:
        """The inputs of the first vector whose outputs differ; with state, of the sequence that leads to it."""
        if self.outputs.match:
            return None
        last = self.outputs.vectors[0]
        return [array[0 if _keep_state(self.programs) else last : last + 1] for array in self.inputs]


@dataclass(frozen=True)
class _Round:
    """One batch of the search. ``reach`` is the position, from 1, of the last tensor that differs, or 0."""

    inputs: list[Array]
    outputs: Comparison
    findings: tuple[tuple[Finding, ...], ...]
    reach: int


def default_budget(programs: Sequence[Program], *, is_proved: bool = False) -> int:
    """The number of vectors that a fixed amount of work pays for. After a proof, a few only look for hazards."""
    if is_proved:
        return _FEWEST_VECTORS
    work = max(program.cost.operations for program in programs)
    if _keep_state(programs):  # each vector calls each kernel
        work += _OPERATIONS_PER_UNIT * KERNEL_CALL * len(programs[0].all_steps)
    return max(_FEWEST_VECTORS, min(_MOST_VECTORS, _BUDGET // max(1, work)))


def find_divergence(
    programs: tuple[Program, Program],
    budget: int,
    seed: int = 0,
    given: Sequence[Array] | None = None,
    *,
    engine: str = "auto",
    threads: int | None = None,
    progress: Callable[[int], object] | None = None,
) -> Divergence:
    """Tries up to ``budget`` vectors, beginning with those ``given``. With state, each round is a sequence."""
    tried = skipped = 0
    failure, best, overran = None, None, False
    for inputs, count in _rounds(programs[0], budget, seed, given):
        try:
            latest: _Round | None = _run(programs, inputs, engine, threads)
        except InputError:
            raise
        except MicroRtError as error:
            failure, rows = failure or error, _with_results(programs, inputs, count)
            latest = _run(programs, [each[rows] for each in inputs], engine, threads) if rows else None
            skipped += count - len(rows)
            overran = isinstance(error, ModelError)  # and every further round would wait for an endless loop again
        tried += count
        if progress:
            progress(count)
        if latest and (best is None or not latest.outputs.match or latest.reach > best.reach):
            best = latest
        if overran or (best and not best.outputs.match):
            break
    if best is None:
        assert failure is not None
        raise failure
    layers = _layer_errors(programs, best.inputs)
    return Divergence(programs, tried, budget, best.inputs, best.outputs, layers, best.findings, skipped, failure)


def require_both_run(programs: tuple[Program, Program]) -> None:
    """Raises the first target's error that prevents a run, with a line about each target."""
    errors, verdicts = [], []
    for program in programs:
        try:
            program.require_runnable()
        except MicroRtError as error:
            errors.append(error)
            verdicts.append(str(error))
        else:
            verdicts.append(f"{program.target} runs the model.")
    if errors:
        errors[0].args = ("\n".join(["there are no two results to compare.", *verdicts]),)
        raise errors[0]


def _layer_errors(programs: tuple[Program, Program], inputs: Sequence[Array]) -> tuple[LayerError, ...]:
    first, second = (execute(each, inputs, keep=computed_tensors(each)).tensors for each in programs)
    errors = compare_layers(
        programs[1], second, first, computed="actual", crossed=_on_the_same_inputs(programs, inputs)
    )
    return tuple(each for each in errors if each.is_split and each.tensor.type != "resource")


def _keep_state(programs: Sequence[Program]) -> bool:
    return any(program.keeps_state for program in programs)


def _rounds(
    program: Program, budget: int, seed: int, given: Sequence[Array] | None
) -> Iterator[tuple[list[Array], int]]:
    """Short rounds first, since most differences show at once. The given vectors are one round.

    Vectors aimed at rounding ties find rare differences but take seconds, so they come last.
    """
    model = program.model
    if not model.inputs:
        yield [], 1
        return
    own = min(budget, len(given[0])) if given else 0
    if given and own:
        yield [array[:own] for array in given], own
    traced_bytes = sum(model.main.tensors[index].nbytes for index in computed_tensors(program))
    longest = max(1, min(_LONGEST_ROUND, _ROUND_BYTES // max(1, traced_bytes)))
    aimed = min(_AIMED_ROUND, longest) if budget - own >= _FIRST_ROUND + _AIMED_ROUND else 0
    stimuli, start = Stimuli(model, seed), 0
    while (count := min(max(_FIRST_ROUND, start), longest, budget - own - aimed - start)) > 0:
        yield stacked([next(stimuli.candidates(number)) for number in range(start, start + count)]), count
        start += count
    if aimed:
        with suppress(MicroRtError):  # too few vectors have a result, as the seeded rounds have shown
            yield aimed_vectors(program, aimed, seed)[0].inputs, aimed


def _run(programs: Sequence[Program], inputs: list[Array], engine: str, threads: int | None) -> _Round:
    model = programs[0].model
    layers = [place.tensor.index for place in places_of(model) if place.operator]
    first, second = (execute(each, inputs, keep=layers, engine=engine, threads=threads) for each in programs)
    differs = [differing(second.tensors[index], first.tensors[index]).any() for index in layers]
    reach = max((place for place, each in enumerate(differs, 1) if each), default=0)
    outputs = compare_outputs(model.outputs, second.outputs, first.outputs)
    return _Round(inputs, outputs, (first.findings, second.findings), reach)


def _with_results(programs: Sequence[Program], inputs: Sequence[Array], count: int) -> list[int]:
    """The vectors that both targets can run. Only those leave their state behind."""
    machines = [Machine(program, searching=True) for program in programs]
    return [row for row in range(count) if not try_vector(machines, [array[row : row + 1] for array in inputs])]


def _on_the_same_inputs(programs: tuple[Program, Program], inputs: Sequence[Array]) -> Values:
    """What each layer of the second target makes of the first target's tensors and state."""
    first, second = programs
    parts: dict[int, list[Array]] = {}
    state: State = {}

    def run_on_both(machine: Machine, step: Step, values: Values) -> None:
        if step.node.subgraph_index == 0:
            state.update(machine.copy_of_state())
            with suppress(MicroRtError):  # the layer then has no entry, as these values have no result there
                outputs = run_layer(second, second.steps[step.node.operator.index], values, machine.count, state=state)
                for index, array in outputs.items():
                    parts.setdefault(index, []).append(array)
        machine.run_step(step, values)

    count, machine = vector_count(inputs), Machine(first, on_step=run_on_both)
    length = 1 if _keep_state(programs) else _FIRST_ROUND
    for start in range(0, count, length):
        machine.invoke([array[start : start + length] for array in inputs])
    joined = {index: np.concatenate(arrays) for index, arrays in parts.items()}
    return {index: array for index, array in joined.items() if len(array) == count}
