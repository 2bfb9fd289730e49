"""Vectors that are aimed at the faults of real kernels, and the score of what they catch.

Nothing here depends on the machine: work is counted and not timed, random numbers are seeded, every sort is stable,
and floats meet only correctly rounded operations, one element at a time.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, islice

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import checked_inputs
from micro_rt.stimuli.aiming.budget import Budget
from micro_rt.stimuli.aiming.construction import VectorBuilder
from micro_rt.stimuli.aiming.layer_faults import LayerFault, layer_faults_of
from micro_rt.stimuli.aiming.mixing import SEARCHED, VectorMixer
from micro_rt.stimuli.aiming.search import ScoredVector, VectorSearch, caught_by, cover, cross_score, score_uncaught
from micro_rt.stimuli.aiming.sequence_search import SequenceSearch
from micro_rt.stimuli.aiming.sequences import SequenceSimulator, differing_vectors
from micro_rt.stimuli.aiming.simulation import CAUGHT, MISSED, UNTRIED, FaultSimulator
from micro_rt.stimuli.domains import domain_of
from micro_rt.stimuli.seeded import Stimuli, Stimulus, stacked
from micro_rt.stimuli.strength import LayerStrength, Strength
from micro_rt.stimuli.vector_set import USER, VectorSet, make_vectors, require_room

_FEWEST = 8
"""The catalogue is not all that can go wrong, so a set is filled up to this many vectors."""
_DEFAULT_COUNT = 32
"""The size of a set whose vectors are not chosen by their catches."""

_SEEDED_ORIGINALS = 13
_MOST_SCORED = 2**15
_MOST_EDGES = 64
_MOST_VARIED = 64
"""Of the seeded vectors of a sequence. The search would get nowhere on a long one."""


def aimed_vectors(
    program: Program,
    count: int | None = None,
    seed: int = 0,
    given: Sequence[Array] | None = None,
    *,
    effort: float = 1,
    with_layers: bool = False,
    engine: str = "auto",
    threads: int | None = None,
    progress: Callable[[int], object] = lambda percent: None,
) -> tuple[VectorSet, Strength | None]:
    """The best ``count`` vectors that ``effort`` times the default work finds, or else the fewest that do as well.

    Those ``given`` come first. Without effort the others are only seeded, and there is no score. ``progress`` is told
    of each further percent of the budget. ``with_layers`` lets the layers' checksums count in the score. The vectors
    stay those that show the most in the outputs.
    """
    model = program.model
    own = 0 if given is None else checked_inputs(model, given)[1]
    size = count or (max(own, _DEFAULT_COUNT) if model.inputs else 1)
    own = min(own, size)
    require_room(program, size)
    make = partial(make_vectors, program, seed=seed, given=given, engine=engine, threads=threads)
    if not effort:
        return make(size), None

    budget = Budget(effort, progress)
    budget.allow(10)
    faults = layer_faults_of(program, budget)
    if _is_feed_forward(program):
        vectors, verdicts = _separate_vectors(program, faults, budget, seed, make, given or (), own, count)
    else:
        vectors, verdicts = _sequence(program, faults, budget, seed, make, own, size, engine)
    if with_layers:
        missed = np.flatnonzero(verdicts != CAUGHT)
        verdicts[missed] = _verdicts(program, [faults[each] for each in missed], vectors, Budget(effort), True, engine)
    return vectors, _strength(faults, verdicts, with_layers)


def measure(program: Program, vectors: VectorSet, effort: float = 1, *, with_layers: bool = False) -> Strength:
    """The strength of any vectors."""
    budget = Budget(effort)
    faults = layer_faults_of(program, budget)
    return _strength(faults, _verdicts(program, faults, vectors, budget, with_layers, "auto"), with_layers)


def _verdicts(
    program: Program, faults: Sequence[LayerFault], vectors: VectorSet, budget: Budget, with_layers: bool, engine: str
) -> Array:
    """Only a `SequenceSimulator` knows which layers have no checksum, as they have unwritten elements."""
    if _is_feed_forward(program) and not (with_layers and program.leaves_unwritten):
        return _score(FaultSimulator(program, faults, budget, with_layers=with_layers), vectors, [])
    return SequenceSimulator(program, budget, engine, with_layers=with_layers).verdicts(faults, vectors.inputs)


def _sequence(
    program: Program,
    faults: Sequence[LayerFault],
    budget: Budget,
    seed: int,
    make: Callable[..., VectorSet],
    own: int,
    count: int,
    engine: str,
) -> tuple[VectorSet, Array]:
    """The user's vectors, then edge cases, and then seeded ones, which alone the search may change."""
    budget.allow(20)
    edges = _edge_cases(program, VectorBuilder(program, faults, seed, budget))[0] if program.model.inputs else []
    chosen = [*_float_corners(program, seed), *edges][: (count - own) // 2]
    seeded, simulator = make(count, chosen=chosen), SequenceSimulator(program, budget, engine)
    length = min(count, own + len(chosen) + _MOST_VARIED)
    budget.allow(100)
    if not (faults and program.model.inputs and own < length <= simulator.affordable()):
        return seeded, simulator.verdicts(faults, seeded.inputs)
    search = SequenceSearch(simulator, faults, VectorMixer(program, _originals(program, seed), seed), own + len(chosen))
    inputs, verdicts, _ = search.run([array[:length] for array in seeded.inputs], 100 if length == count else 50)
    origins = np.where(differing_vectors(inputs, seeded.inputs), SEARCHED, seeded.origins[:length]).tolist()
    vectors = make(count, given=inputs)
    if length < count:
        budget.allow(100)
        missed = np.flatnonzero(verdicts != CAUGHT)
        verdicts[missed] = simulator.verdicts([faults[each] for each in missed.tolist()], vectors.inputs)
    return replace(vectors, origins=(*origins, *vectors.origins[length:])), verdicts


def _separate_vectors(
    program: Program,
    faults: Sequence[LayerFault],
    budget: Budget,
    seed: int,
    make: Callable[..., VectorSet],
    given: Sequence[Array],
    own: int,
    count: int | None,
) -> tuple[VectorSet, Array]:
    simulator = FaultSimulator(program, faults, budget)
    users = _unscored(simulator, given, (USER,) * own)
    budget.allow(100 if count == own else 35)
    score_uncaught(simulator, users)
    found, spares = _find(simulator, users, seed, count and count - own) if count != own else ([], [])
    size = count or max(_FEWEST, own + len(found))
    chosen = [vector.stimulus for vector in found]
    free = size - own - len(chosen)
    taken = {vector.stimulus.digest for vector in (*users, *found)}
    spares = [each for digest, each in {each.digest: each for each in spares}.items() if digest not in taken]
    vectors = make(size, chosen=chosen + spares[: free - free // 4])
    budget.allow(100)
    return vectors, _score(simulator, vectors, [*users, *found])


def _originals(program: Program, seed: int) -> list[Stimulus]:
    stimuli = Stimuli(program.model, seed)
    return [next(stimuli.candidates(number)) for number in range(_SEEDED_ORIGINALS)]


def _is_feed_forward(program: Program) -> bool:
    """Whether each layer runs once per vector, and the vectors stand alone."""
    return bool(program.model.inputs and program.steps) and len(program.subgraphs) == 1 and not program.keeps_state


def _find(
    simulator: FaultSimulator, own: Sequence[ScoredVector], seed: int, room: int | None
) -> tuple[list[ScoredVector], list[Stimulus]]:
    """The vectors that catch what the user's own do not, and good ones to fill up with."""
    program, budget, seeded = simulator.program, simulator.budget, _originals(simulator.program, seed)
    budget.allow(80)
    mixer = VectorMixer(program, [*seeded, *(vector.stimulus for vector in own[:_SEEDED_ORIGINALS])], seed)
    builder = VectorBuilder(program, simulator.faults, seed, budget)
    edges, visible = _edge_cases(program, builder)
    wanted, floats = ~caught_by(own, len(simulator.faults)), _float_corners(program, seed)
    found = VectorSearch(simulator, builder, mixer, wanted).run([*edges[:visible], *floats, *seeded, *edges[visible:]])
    if len(found) > (room or _FEWEST // 2):
        budget.allow(100 if room is None else 95)
        cross_score(simulator, found)
    spares = [*edges[:visible], *(each for each in mixer.most_sensitive if each.origin != USER), *edges[visible:]]
    return cover(found, wanted, room), [*floats, *(spares if simulator.faults else [])]


def _float_corners(program: Program, seed: int) -> list[Stimulus]:
    """Floats beyond ±1, unless a QUANTIZE sets their range.

    The largest ones need a model that never turns them into integers, which C leaves undefined, nor into NaN.
    """
    model = program.model
    if not any(each.type == "float32" and not domain_of(model.main, each).step for each in model.inputs):
        return []
    stimuli = Stimuli(model, seed)
    corners = [stimuli.of_kind("wide"), stimuli.of_kind("clamp")]
    written = {tensor.type for step in program.steps for tensor in step.node.outputs}
    if _is_feed_forward(program) and written <= {"float32", "bool"}:
        every = stimuli.of_kind("magnitudes")
        trace = FaultSimulator(program, [], Budget(0)).trace(stacked([every]))
        if len(trace) and not any(np.isnan(values).any() for values in trace.values.values()):
            corners.append(every)
    return corners


def _edge_cases(program: Program, builder: VectorBuilder) -> tuple[list[Stimulus], int]:
    """The edge cases of the first layers, and how many at the front are of layers that write an output."""
    groups: tuple[list[Stimulus], list[Stimulus]] = [], []
    for node in builder.direct:
        group = groups[set(node.operator.outputs).isdisjoint(program.model.main.outputs)]
        group += islice(builder.edges(node), _MOST_EDGES - len(group))
    return [*groups[0], *groups[1]], len(groups[0])


def _unscored(simulator: FaultSimulator, inputs: Sequence[Array], origins: Sequence[str]) -> list[ScoredVector]:
    untried = np.full(len(simulator.faults), UNTRIED, np.int8)
    rows = enumerate(origins[:_MOST_SCORED])
    return [ScoredVector(Stimulus(origin, [array[row, ...] for array in inputs]), untried) for row, origin in rows]


def _score(simulator: FaultSimulator, vectors: VectorSet, known: Sequence[ScoredVector]) -> Array:
    """A verdict per fault. Only what a vector of the final set catches is counted."""
    verdicts = {vector.stimulus.digest: vector.verdicts for vector in known[::-1]}
    scored = _unscored(simulator, vectors.inputs, vectors.origins)
    for vector in scored:
        vector.verdicts = verdicts.get(vector.stimulus.digest, vector.verdicts)
    score_uncaught(simulator, scored)
    table = np.array([vector.verdicts for vector in scored])
    is_missed = (table == MISSED).all(axis=0) & (len(scored) == len(vectors))
    return np.select([(table == CAUGHT).any(axis=0), is_missed], [CAUGHT, MISSED], UNTRIED)


def _strength(faults: Sequence[LayerFault], verdicts: Array, with_layers: bool) -> Strength:
    layers = []
    for node, group in groupby(zip(faults, verdicts, strict=True), key=lambda pair: pair[0].step.node):
        is_caught = {fault.kind.name: verdict == CAUGHT for fault, verdict in group}
        caught = tuple(name for name in is_caught if is_caught[name])
        layers.append(LayerStrength(node, caught, tuple(name for name in is_caught if name not in caught)))
    return Strength(tuple(layers), is_exact=bool(np.all(verdicts != UNTRIED)), with_layers=with_layers)
