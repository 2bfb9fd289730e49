"""Vectors that are built for a layer which the model's inputs feed directly."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.runtime.program import Program
from micro_rt.stimuli.aiming.accumulators import AccumulatorSolver
from micro_rt.stimuli.aiming.budget import Budget
from micro_rt.stimuli.aiming.layer_faults import LayerFault
from micro_rt.stimuli.aiming.softmax_rows import is_byte_softmax, rows_near_boundaries
from micro_rt.stimuli.domains import domain_of
from micro_rt.stimuli.seeded import RandomStream, Stimuli, Stimulus

ORDER_KEEPING_OPERATORS = frozenset({"EXPAND_DIMS", "QUANTIZE", "RESHAPE", "SQUEEZE"})
_SOFTMAX_EDGES = 16
_VECTOR_COST = 20_000


class VectorBuilder:
    """A builder of model inputs that give a layer chosen codes."""

    def __init__(self, program: Program, faults: Sequence[LayerFault], seed: int, budget: Budget) -> None:
        self._model, self._budget, self._random = program.model, budget, RandomStream(seed, "construction")
        self._filler = next(Stimuli(program.model, seed).candidates(0))
        self._writers = {index: step for step in program.steps for index in step.node.operator.outputs}
        layers = {fault.step.node: fault for fault in faults if not fault.step.node.subgraph_index}
        self.direct = {node: fault for node, fault in layers.items() if self._is_direct(node.optional(0))}
        """The layers that the inputs feed directly, each with one of its faults."""
        ties = {node: fault.ties for node, fault in self.direct.items() if fault.ties}
        self._solvers = {node: AccumulatorSolver(each, self._random, budget) for node, each in ties.items()}

    def edges(self, node: Node) -> Iterator[Stimulus]:
        """The vectors that test a `direct` layer hardest whatever is wrong with it, the best first."""
        fault = self.direct[node]
        if solver := self._solvers.get(node):
            yield from (self._stimulus(origin, (node.input(), codes)) for origin, codes in solver.edges())
        elif fault.step.call and is_byte_softmax(fault.step.call):
            yield from islice(self.aimed_at(fault), _SOFTMAX_EDGES)

    def aimed_at(self, fault: LayerFault) -> Iterator[Stimulus]:
        """Vectors on which the faulty layer is likely to differ. If there are any, only the budget ends them."""
        node, correct = fault.step.node, fault.step.call
        if node not in self.direct or correct is None:
            return
        source: Callable[[], Iterator[Ints]] | None = None
        solver, origin = self._solvers.get(node), "tie"
        if solver and fault.stage:
            source = partial(solver.hitting, fault.revealing_sums)
        elif solver and fault.kind.name == "last-tap-dropped":
            source = solver.showing_last_tap
        elif is_byte_softmax(correct):
            source, origin = partial(rows_near_boundaries, correct, self._random, self._budget), "boundary"
        elif fault.pairs is not None:
            yield from self._paired(node.input(0), node.input(1), fault.pairs)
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

    def _stimulus(self, origin: str, *wanted: tuple[Tensor, Array]) -> Stimulus:
        """The vector that gives these tensors these codes."""
        arrays, graph = list(self._filler.arrays), self._model.main
        self._budget.spent += _VECTOR_COST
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
            if not step or step.node.name not in ORDER_KEEPING_OPERATORS or step.node.input().size != tensor.size:
                return False
            tensor = step.node.input()
        return tensor is not None
