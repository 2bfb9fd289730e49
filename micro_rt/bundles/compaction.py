"""What ``--max-flash`` does: it fits a self-test into a budget, with inputs that the board generates itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import digest
from micro_rt.bundles.c_export import flash_bytes
from micro_rt.bundles.layers import table_bytes
from micro_rt.errors import InputError, MicroRtError
from micro_rt.files.text import counted
from micro_rt.runtime.batch import execute
from micro_rt.runtime.machine import Machine, try_vector
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import vector_count
from micro_rt.stimuli.aiming import measure
from micro_rt.stimuli.recipes import GENERATED, Recipe, can_generate, generated, seeded_recipes
from micro_rt.stimuli.seeded import stacked
from micro_rt.stimuli.strength import Strength
from micro_rt.stimuli.vector_set import VectorSet, make_vectors, require_room

CODE_BYTES = 2816
"""Set aside for the self-test's code. With printing, layers and the generator it takes less, if it is optimized."""
_BYTES_PER_TENSOR = 192
"""The code and the record of one more input or output."""
_FEWEST_GENERATED, _MOST_GENERATED = 8, 32
_CANDIDATES_PER_VECTOR = 3

Aim = Callable[[], tuple[VectorSet, Strength | None]]
"""The usual search for vectors, which puts the user's first and then the best."""


@dataclass(frozen=True)
class FlashBudget:
    """The ``limit`` on the flash of a self-test, which has checksums of the ``layers`` or not. The model is apart."""

    program: Program
    limit: int
    layers: bool

    def needed(self, stored: int, made: int = 0, *, is_compact: bool = True) -> int:
        """For so many vectors whose inputs are ``stored``, and so many ``made`` from recipes."""
        model = self.program.model
        code = CODE_BYTES + _BYTES_PER_TENSOR * (len(model.inputs) + len(model.outputs))
        tables = table_bytes(model, stored + made) if self.layers else 0
        return code + tables + flash_bytes(model, stored, made, is_compact=is_compact)

    def require(self, stored: int, made: int, what: str) -> None:
        if (needed := self.needed(stored, made)) > self.limit:
            raise InputError(
                f"--max-flash {self.limit} is too little for {what}: with its code the self-test needs {needed:,} bytes"
            )

    def room(self, stored: int, made: int, *, for_made: bool) -> int:
        """How many more vectors of one kind fit beside these."""
        now = self.needed(stored, made)
        return max(0, (self.limit - now) // (self.needed(stored + (not for_made), made + for_made) - now))


def fitted_vectors(
    budget: FlashBudget, aim: Aim, count: int | None, seed: int, given: Sequence[Array] | None, effort: float
) -> tuple[VectorSet, Strength | None]:
    """The usual vectors if they fit. Else the user's, the best aimed ones, and at least eight generated ones."""
    program = budget.program
    require_room(program, count or 1)
    own = min(vector_count(given), count or vector_count(given)) if given else 0
    stored, made = _shares(budget, own, count)
    may_fit = budget.needed(count or max(own, 1), is_compact=False) <= budget.limit
    aimed, strength = aim() if may_fit or stored > own else (None, None)
    if aimed and budget.needed(len(aimed), is_compact=False) <= budget.limit:
        return aimed, strength
    if aimed and budget.needed(len(aimed)) <= budget.limit:
        return replace(aimed, max_flash=budget.limit), strength
    kept = aimed or (make_vectors(program, own, seed, given) if own else None)
    stored = min(stored, len(kept)) if kept else 0
    if made and not count:
        made = min(budget.room(stored, 0, for_made=True), max(made, _MOST_GENERATED - stored))
    recipes = _chosen_recipes(program, seed, made)
    parts = [[each[:stored] for each in kept.inputs]] if kept else []
    parts += [stacked([generated(program.model, each) for each in recipes])] if recipes else []
    inputs = [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]
    origins = (*(kept.origins[:stored] if kept else ()), *[GENERATED] * len(recipes))
    vectors = make_vectors(program, len(origins), seed, inputs)
    vectors = replace(vectors, origins=origins, recipes=recipes, max_flash=budget.limit)
    return vectors, measure(program, vectors, effort, with_layers=budget.layers) if effort else None


def _shares(budget: FlashBudget, own: int, count: int | None) -> tuple[int, int]:
    """The most vectors that can be stored, and the generated ones beside them."""
    least = count or max(own, 1)
    what = counted(least, "vector") + f", of which the {own:,} of --input must be stored" * bool(own)
    if not can_generate(budget.program.model) or budget.needed(1) <= budget.needed(0, 1):
        budget.require(least, 0, what)
        return count or budget.room(0, 0, for_made=False), 0
    budget.require(own, least - own, what)
    if count:
        spare = budget.limit - budget.needed(own, count - own)
        stored = min(count, own + spare // (budget.needed(1) - budget.needed(0, 1)))
        return stored, count - stored
    made = min(_FEWEST_GENERATED, budget.room(own, 0, for_made=True))
    return own + budget.room(own, made, for_made=False), made


def _chosen_recipes(program: Program, seed: int, count: int) -> tuple[tuple[Recipe, ...], ...]:
    """Recipes for which the target has a result. Those with new outputs go first: a saturated output shows little."""
    if not count:
        return ()
    model = program.model
    candidates = list(islice(seeded_recipes(model, seed), _CANDIDATES_PER_VECTOR * count))
    stimuli = [generated(model, each) for each in candidates]
    try:
        outputs = execute(program, stacked(stimuli)).outputs
        results = {at: digest(each[at, ...] for each in outputs) for at in range(len(stimuli))}
    except MicroRtError as error:
        machine = Machine(program, searching=True)
        results = {at: each.digest for at, each in enumerate(stimuli) if not try_vector([machine], stacked([each]))}
        if len(results) < count:
            raise InputError(
                f"--max-flash needs generated inputs, but too few of them have a result: {error}"
            ) from None
    firsts = set({result: at for at, result in reversed(results.items())}.values())
    return tuple(candidates[at] for at in sorted(results, key=lambda at: at not in firsts)[:count])
