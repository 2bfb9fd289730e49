"""What a board has shown beside what a bundle predicts: whether they agree, where they first differ, and why."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bundles.bundle import Bundle
from micro_rt.bundles.layers import Place, places_of, stored_layers
from micro_rt.diagnosis import evidence as whole_run
from micro_rt.diagnosis.causes import Search, find_causes
from micro_rt.diagnosis.dump_files import DumpFiles
from micro_rt.diagnosis.one_vector import Evidence, require_outputs
from micro_rt.errors import InputError
from micro_rt.readers.dumps import Dump
from micro_rt.runtime.batch import execute
from micro_rt.runtime.comparison import Difference, compare_tensor, rerun_layer
from micro_rt.runtime.program import Program


@dataclass(frozen=True)
class TensorCheck:
    """One observed tensor. ``expected`` has its shape. A checksum tells only ``match``, and has no ``difference``.

    ``is_inherited`` says that it differs, but is just what its layer makes of the inputs that the board has shown.
    """

    evidence: Evidence
    match: bool
    expected: Array
    difference: Difference | None = None
    is_inherited: bool = False

    @property
    def place(self) -> Place:
        return self.evidence.place


@dataclass(frozen=True)
class Diagnosis:
    """The findings on one ``vector``, with ``tensors`` in the order of execution. ``checked`` are all dumped vectors.

    ``is_located`` says that all inputs of the first layer that differs were seen to be right, so the fault is its own.
    """

    program: Program
    vector: int
    checked: tuple[int, ...]
    tensors: tuple[TensorCheck, ...]
    evidence: whole_run.Evidence
    model_is_proved: bool = False
    is_located: bool = False
    search: Search = field(default_factory=Search)

    @property
    def first_difference(self) -> TensorCheck | None:
        return next((each for each in self.tensors if not each.match), None)

    @property
    def match(self) -> bool:
        return self.first_difference is None


def diagnose(
    bundle: Bundle, program: Program, dumps: DumpFiles, *, engine: str = "auto", threads: int | None = None
) -> Diagnosis:
    """Compares what the dumps show of each vector, and looks into the first vector that differs."""
    observed = dumps.read(bundle.model)
    vectors = sorted(observed)
    if vectors[-1] >= len(bundle.vectors):
        raise InputError(f"there is no vector {vectors[-1]}: the bundle's are 0 to {len(bundle.vectors) - 1}")
    indexes = {each.place.tensor.index for evidence in observed.values() for each in evidence}
    predicted = _predicted(bundle, program, indexes, engine, threads)
    order = [place.tensor for place in places_of(program.model)]

    shown = _whole_run(observed)

    def at(vector: int) -> Diagnosis:
        ordered = sorted(observed[vector], key=lambda each: order.index(each.place.tensor))
        checks = (_check(each, predicted[each.place.tensor.index][vector, ...], vector) for each in ordered)
        return Diagnosis(program, vector, tuple(vectors), tuple(checks), shown)

    diagnosis = next((each for each in map(at, vectors) if not each.match), None)
    if diagnosis is None:
        if not dumps.names_tensors:
            require_outputs(bundle.model, observed)
        return at(vectors[0])
    search = find_causes(program, bundle.vectors.inputs, shown, predicted)
    tensors = tuple(replace(each, is_inherited=_is_inherited(diagnosis, each)) for each in diagnosis.tensors)
    return replace(diagnosis, tensors=tensors, is_located=_is_located(diagnosis), search=search)


def _whole_run(observed: Mapping[int, list[Evidence]]) -> whole_run.Evidence:
    shown: list[whole_run.Shown] = []
    for vector, evidence in observed.items():
        for each in evidence:
            if isinstance(each.seen, Dump):
                dump = each.seen.at(np.arange(each.seen.values.size)[None])
                shown.append(whole_run.ShownValues(each.place, np.array([vector]), dump))
            else:
                shown.append(whole_run.ShownChecksums(each.place, np.array([vector]), np.array([each.seen])))
    return whole_run.Evidence(tuple(shown))


def _predicted(
    bundle: Bundle, program: Program, indexes: Set[int], engine: str, threads: int | None
) -> Mapping[int, Array]:
    """These tensors for every vector: from the bundle where it has them for this target, and otherwise computed."""
    program.require_runnable()
    graph, vectors = bundle.model.main, bundle.vectors
    known = dict(zip(graph.inputs, vectors.inputs, strict=True))
    if program.target.name == bundle.target:
        known.update(zip(graph.outputs, vectors.outputs, strict=True))
        known.update(stored_layers(bundle) if indexes - known.keys() else {})
    if missing := indexes - known.keys():
        known = execute(program, vectors.inputs, keep=missing, engine=engine, threads=threads).tensors | known
    return {index: known[index] for index in indexes}


def _check(evidence: Evidence, expected: Array, vector: int) -> TensorCheck:
    if not isinstance(dump := evidence.seen, Dump):
        return TensorCheck(evidence, evidence.agrees_with(expected), expected)
    actual, differs = dump.values.reshape(expected.shape), dump.differs_from(expected).reshape(expected.shape)
    settled = np.where(differs, actual, expected)  # a float that was printed with few digits is not an error
    difference = compare_tensor(evidence.place.tensor, settled[None], expected[None], [vector])
    return TensorCheck(evidence, difference is None, expected, difference)


def _is_inherited(diagnosis: Diagnosis, check: TensorCheck) -> bool:
    """Runs the layer on the board's own inputs, if all of them are known."""
    if check.match or not check.place.operator:
        return False
    trace = {each.place.tensor.index: each.expected for each in diagnosis.tensors if each.match}
    trace |= {each.place.tensor.index: each.difference.actual for each in diagnosis.tensors if each.difference}
    outputs = rerun_layer(diagnosis.program, diagnosis.program.steps[check.place.number], trace)
    return bool(outputs) and check.evidence.agrees_with(outputs[check.place.tensor.index][0, ...])


def _is_located(diagnosis: Diagnosis) -> bool:
    first = diagnosis.first_difference
    if first is None or not first.place.operator:
        return True
    step = diagnosis.program.steps[first.place.number]
    right = {each.place.tensor for each in diagnosis.tensors if each.match}
    has_state = step.call is None or step.call.keeps_state or not step.node.inputs
    return not has_state and all(each.is_constant or each in right for each in step.node.inputs if each)
