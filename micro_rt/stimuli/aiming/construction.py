"""Vectors that are built for a layer which the model's inputs feed directly."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.model.graph import Tensor
from micro_rt.runtime.program import Program
from micro_rt.stimuli.aiming.budget import Budget
from micro_rt.stimuli.aiming.mutants import Mutant
from micro_rt.stimuli.aiming.planting import Planter
from micro_rt.stimuli.aiming.softmax_rows import is_byte_softmax, rows_near_boundaries
from micro_rt.stimuli.domains import domain_of
from micro_rt.stimuli.seeded import RandomStream, Stimuli, Stimulus
from micro_rt.targets.verdict import Step

_KEEP_THE_ORDER = frozenset({"EXPAND_DIMS", "QUANTIZE", "RESHAPE", "SQUEEZE"})
_SOFTMAX_EDGES = 16
_PER_VECTOR = 20_000


class Constructor:
    def __init__(self, program: Program, mutants: Sequence[Mutant], seed: int, budget: Budget) -> None:
        self._model, self._budget, self._random = program.model, budget, RandomStream(seed, "construction")
        self._filler = next(Stimuli(program.model, seed).candidates(0))
        self._writers = {index: step for step in program.steps for index in step.node.operator.outputs}
        layers = {mutant.step.node: mutant for mutant in mutants if not mutant.step.node.subgraph_index}
        self._direct = {node: mutant for node, mutant in layers.items() if self._is_direct(node.optional(0))}
        self._planters = {
            node: Planter(mutant.ties, self._random, budget) for node, mutant in self._direct.items() if mutant.ties
        }

    def edges(self) -> Iterator[tuple[Step, Iterator[Stimulus]]]:
        """For each such layer, the vectors that test it hardest whatever is wrong with it, the best first."""
        for node, mutant in self._direct.items():
            assert mutant.step.call is not None
            x = node.input()
            if planter := self._planters.get(node):
                yield mutant.step, map(partial(self._of_edge, x), planter.edges())
            elif is_byte_softmax(mutant.step.call):
                yield mutant.step, islice(self.aimed_at(mutant), _SOFTMAX_EDGES)

    def aimed_at(self, mutant: Mutant) -> Iterator[Stimulus]:
        """Vectors on which the faulty layer is likely to differ. If there are any, only the budget ends them."""
        node, sound = mutant.step.node, mutant.step.call
        if node not in self._direct or sound is None:
            return
        source: Callable[[], Iterator[Ints]] | None = None
        planter, origin = self._planters.get(node), "tie"
        if planter and mutant.stage:
            source = partial(planter.hitting, mutant.witnesses)
        elif planter and mutant.fault.name == "last-tap-dropped":
            source = planter.showing_last_tap
        elif is_byte_softmax(sound):
            source, origin = partial(rows_near_boundaries, sound, self._random, self._budget), "boundary"
        elif mutant.pairs is not None:
            yield from self._paired(node.input(0), node.input(1), mutant.pairs)
        while source:
            codes = None
            for codes in source():
                yield self._stimulus(origin, (node.input(), codes))
            source = None if codes is None else source

    def _paired(self, a: Tensor, b: Tensor, pairs: Array) -> Iterator[Stimulus]:
        if len(pairs) and self._is_direct(b):
            while self._budget.left:
                chosen = pairs[self._random.below(len(pairs), a.size if a.shape == b.shape else 1)]
                yield self._stimulus("tie", (a, np.resize(chosen[:, 0], a.size)), (b, np.resize(chosen[:, 1], b.size)))

    def _of_edge(self, tensor: Tensor, edge: tuple[str, Ints]) -> Stimulus:
        return self._stimulus(edge[0], (tensor, edge[1]))

    def _stimulus(self, origin: str, *wanted: tuple[Tensor, Array]) -> Stimulus:
        """The vector that gives these tensors these codes."""
        arrays, graph = list(self._filler.arrays), self._model.main
        self._budget.spent += _PER_VECTOR
        for tensor, codes in wanted:
            source, values = tensor, codes.astype(np.float64)
            while source.index not in graph.inputs:
                node = self._writers[source.index].node
                if node.name == "QUANTIZE":
                    values = (values - source.zero_point) * float(source.scale)
                    if node.input().dtype.kind != "f":
                        values = np.floor(values / float(node.input().scale) + 0.5) + node.input().zero_point
                source = node.input()
            domain = domain_of(graph, source)
            values = np.clip(values, domain.low, domain.high) if domain.is_whole else values
            arrays[graph.inputs.index(source.index)] = domain.typed(values.reshape(source.shape), source)
        return Stimulus(origin, arrays)

    def _is_direct(self, tensor: Tensor | None) -> bool:
        while tensor and tensor.index not in self._model.main.inputs:
            step = self._writers.get(tensor.index)
            if not step or step.node.name not in _KEEP_THE_ORDER or step.node.input().size != tensor.size:
                return False
            tensor = step.node.input()
        return tensor is not None
