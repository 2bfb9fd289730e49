"""Test vectors: the user's inputs, then seeded ones, each with what the target makes of it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.bits import with_plain_nans
from micro_rt.errors import InputError, MicroRtError
from micro_rt.runtime.batch import execute
from micro_rt.runtime.machine import Machine, try_vector
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import checked_inputs
from micro_rt.stimuli.recipes import Recipe
from micro_rt.stimuli.seeded import Stimuli, Stimulus
from micro_rt.targets.verdict import Finding

USER = "user"
"""The origin of a vector that the user gave."""

_COUNTED_TRIES = 256


@dataclass(frozen=True)
class VectorSet:
    """Vectors with their outputs, as arrays in the model's order. ``findings`` are the hazards that they met.

    A set that had to be made compact to fit ``max_flash`` bytes may have ``recipes`` for its last vectors.
    """

    inputs: list[Array]
    outputs: list[Array]
    origins: tuple[str, ...]
    findings: tuple[Finding, ...] = ()
    recipes: tuple[tuple[Recipe, ...], ...] = ()
    max_flash: int | None = None

    def __len__(self) -> int:
        return len(self.origins)


def make_vectors(
    program: Program,
    count: int,
    seed: int = 0,
    given: Sequence[Array] | None = None,
    *,
    chosen: Sequence[Stimulus] = (),
    engine: str = "auto",
    threads: int | None = None,
    progress: Callable[[int], object] | None = None,
) -> VectorSet:
    """Exactly ``count`` vectors: those ``given``, those ``chosen``, and seeded ones.

    A vector that repeats another, or for which the target has no result, is replaced, unless it is a given one. For
    that, the error is raised.
    """
    require_room(program, count)
    model = program.model
    inputs = [np.empty((count, *tensor.shape), tensor.dtype) for tensor in model.inputs]
    own = 0 if given is None else min(count, checked_inputs(model, given)[1])
    origins = [USER] * count
    for array, values in zip(inputs, given or (), strict=False):
        array[:own] = values[:own]
    own_vectors = [Stimulus(USER, [array[number, ...] for array in inputs]) for number in range(own)]

    def fill(pick: Callable[[Iterator[Stimulus]], Stimulus]) -> None:
        stimuli, seen = Stimuli(model, seed), {stimulus.digest for stimulus in own_vectors}
        counted = (stimulus for stimulus in stimuli.every() if stimulus.digest not in seen)
        for place in range(count - own):
            number = place - len(chosen) if place >= len(chosen) else count + place
            offered = chain(chosen[place : place + 1], stimuli.candidates(number))
            new = (stimulus for stimulus in offered if stimulus.digest not in seen)
            stimulus = pick(chain(new, islice(counted, _COUNTED_TRIES), stimuli.candidates(number)))
            seen.add(stimulus.digest)
            origins[own + place] = stimulus.origin
            for array, values in zip(inputs, stimulus.arrays, strict=True):
                array[own + place] = values

    fill(next)
    try:
        result = execute(program, inputs, engine=engine, threads=threads, progress=progress)
    except InputError:
        raise
    except MicroRtError:
        machine = Machine(program, searching=True)
        for number, stimulus in enumerate(own_vectors):
            _first_with_result(machine, [stimulus], f"vector {number}")
        fill(lambda candidates: _first_with_result(machine, candidates, "every seeded vector tried"))
        result = execute(program, inputs, engine=engine, threads=threads)
    return VectorSet(inputs, [with_plain_nans(array) for array in result.outputs], tuple(origins), result.findings)


def require_room(program: Program, count: int) -> None:
    """Raise what stands in the way of so many vectors."""
    program.require_runnable()
    model = program.model
    if not model.inputs and count != 1:
        raise InputError(f"a model without inputs has one vector, not {count:,}")
    size = count * max(1, sum(tensor.nbytes for tensor in (*model.inputs, *model.outputs)))
    limits.FILE_BYTES.enforce(size, f"{count:,} vectors", InputError)


def _first_with_result(machine: Machine, candidates: Iterable[Stimulus], description: str) -> Stimulus:
    """Run candidates until one succeeds. Only that one leaves its state in the machine."""
    errors = []
    for candidate in candidates:
        if not (error := try_vector([machine], [array[None] for array in candidate.arrays])):
            return candidate
        errors.append(error)
    errors[0].args = (f"on {description}, {errors[0]}",)
    raise errors[0]
