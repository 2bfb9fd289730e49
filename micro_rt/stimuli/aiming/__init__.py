"""Vectors that are aimed at the faults of real kernels, and the score of what they catch.

Nothing here depends on the machine: work is counted and not timed, random numbers are seeded, every sort is stable,
and floats meet only correctly rounded operations, one element at a time.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby, islice

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import checked_inputs
from micro_rt.stimuli.aiming.breeding import Breeder
from micro_rt.stimuli.aiming.budget import DEFAULT_WORK, Budget
from micro_rt.stimuli.aiming.construction import Constructor
from micro_rt.stimuli.aiming.mutants import Mutant, mutants_of
from micro_rt.stimuli.aiming.search import Entry, Search, caught_by, compare, cover, settle
from micro_rt.stimuli.aiming.sequences import judge_sequence
from micro_rt.stimuli.aiming.trials import CAUGHT, MISSED, UNTRIED, Trials
from micro_rt.stimuli.seeded import Stimuli, Stimulus
from micro_rt.stimuli.strength import LayerStrength, Strength
from micro_rt.stimuli.vector_set import USER, VectorSet, make_vectors, require_room

FEWEST = 8
"""The catalogue is not all that can go wrong, so a set is filled up to this many vectors."""
UNTHINNED = 32
"""The size of a set whose vectors are not chosen by their catches."""

_FOUNDERS = 13
_MOST_JUDGED = 2**15
_MOST_EDGES = 64


def aimed_vectors(
    program: Program,
    count: int | None = None,
    seed: int = 0,
    given: Sequence[Array] | None = None,
    *,
    effort: float = 1,
    engine: str = "auto",
    threads: int | None = None,
    progress: Callable[[int], object] = lambda percent: None,
) -> tuple[VectorSet, Strength | None]:
    """The best ``count`` vectors that ``effort`` times the default work finds, or else the fewest that do as well.

    Those ``given`` come first. Without effort the others are only seeded, and there is no score. ``progress`` is told
    of each further percent of the budget.
    """
    model = program.model
    own = 0 if given is None else checked_inputs(model, given)[1]
    size = count or (max(own, UNTHINNED) if model.inputs else 1)
    own = min(own, size)
    require_room(program, size)
    make = partial(make_vectors, program, seed=seed, given=given, engine=engine, threads=threads)
    if not effort:
        return make(size), None

    budget = Budget(int(effort * DEFAULT_WORK), progress)
    budget.allow(10)
    mutants = mutants_of(program, budget)
    if not _is_plain(program):
        budget.allow(20)
        edges = _edges(program, Constructor(program, mutants, seed, budget))[0] if model.inputs else []
        vectors = make(size, chosen=edges[: (size - own) // 2])
        budget.allow(100)
        return vectors, _strength(mutants, judge_sequence(program, mutants, vectors, budget))

    trials = Trials(program, mutants, budget)
    entries = _entries(trials, given or (), (USER,) * own)
    budget.allow(100 if count == own else 35)
    settle(trials, entries)
    found, spares = _find(trials, entries, seed, count and count - own) if count != own else ([], [])
    size = count or max(FEWEST, own + len(found))
    chosen = [entry.stimulus for entry in found]
    free = size - own - len(chosen)
    taken = {entry.stimulus.digest for entry in (*entries, *found)}
    spares = [each for digest, each in {each.digest: each for each in spares}.items() if digest not in taken]
    vectors = make(size, chosen=chosen + spares[: free - free // 4])
    budget.allow(100)
    return vectors, _score(trials, vectors, [*entries, *found])


def measure(program: Program, vectors: VectorSet, effort: float = 1) -> Strength:
    """The strength of any vectors."""
    budget = Budget(int(effort * DEFAULT_WORK))
    budget.allow(100)
    mutants = mutants_of(program, budget)
    if _is_plain(program):
        return _score(Trials(program, mutants, budget), vectors, [])
    return _strength(mutants, judge_sequence(program, mutants, vectors, budget))


def _is_plain(program: Program) -> bool:
    """Whether each layer runs once per vector, and the vectors stand alone."""
    return bool(program.model.inputs and program.steps) and len(program.subgraphs) == 1 and not program.keeps_state


def _find(trials: Trials, own: Sequence[Entry], seed: int, room: int | None) -> tuple[list[Entry], list[Stimulus]]:
    """The vectors that catch what the user's own do not, and good ones to fill up with."""
    program, budget, stimuli = trials.program, trials.budget, Stimuli(trials.program.model, seed)
    budget.allow(80)
    seeded = [next(stimuli.candidates(number)) for number in range(_FOUNDERS)]
    breeder = Breeder(program, [*seeded, *(entry.stimulus for entry in own[:_FOUNDERS])], seed)
    constructor = Constructor(program, trials.mutants, seed, budget)
    edges, visible = _edges(program, constructor)
    wanted = ~caught_by(own, len(trials.mutants))
    found = Search(trials, constructor, breeder, wanted).run([*edges[:visible], *seeded, *edges[visible:]])
    if len(found) > (room or FEWEST // 2):
        budget.allow(100 if room is None else 95)
        compare(trials, found)
    spares = [*edges[:visible], *(each for each in breeder.elite if each.origin != USER), *edges[visible:]]
    return cover(found, wanted, room), spares if trials.mutants else []


def _edges(program: Program, constructor: Constructor) -> tuple[list[Stimulus], int]:
    """The edge cases of the first layers, and how many at the front are of layers that write an output."""
    groups: tuple[list[Stimulus], list[Stimulus]] = [], []
    for step, stimuli in constructor.edges():
        group = groups[set(step.node.operator.outputs).isdisjoint(program.model.main.outputs)]
        group += islice(stimuli, _MOST_EDGES - len(group))
    return [*groups[0], *groups[1]], len(groups[0])


def _entries(trials: Trials, inputs: Sequence[Array], origins: Sequence[str]) -> list[Entry]:
    untried = np.full(len(trials.mutants), UNTRIED, np.int8)
    rows = enumerate(origins[:_MOST_JUDGED])
    return [Entry(Stimulus(origin, [array[row, ...] for array in inputs]), untried) for row, origin in rows]


def _score(trials: Trials, vectors: VectorSet, known: Sequence[Entry]) -> Strength:
    """Only what a vector of the final set catches is counted."""
    verdicts = {entry.stimulus.digest: entry.verdicts for entry in known[::-1]}
    entries = _entries(trials, vectors.inputs, vectors.origins)
    for entry in entries:
        entry.verdicts = verdicts.get(entry.stimulus.digest, entry.verdicts)
    settle(trials, entries)
    table = np.array([entry.verdicts for entry in entries])
    is_missed = (table == MISSED).all(axis=0) & (len(entries) == len(vectors))
    return _strength(trials.mutants, np.select([(table == CAUGHT).any(axis=0), is_missed], [CAUGHT, MISSED], UNTRIED))


def _strength(mutants: Sequence[Mutant], verdicts: Array) -> Strength:
    layers = []
    for node, group in groupby(zip(mutants, verdicts, strict=True), key=lambda pair: pair[0].step.node):
        is_caught = {mutant.fault.name: verdict == CAUGHT for mutant, verdict in group}
        caught = tuple(name for name in is_caught if is_caught[name])
        layers.append(LayerStrength(node, caught, tuple(name for name in is_caught if name not in caught)))
    return Strength(tuple(layers), is_exact=bool(np.all(verdicts != UNTRIED)))
