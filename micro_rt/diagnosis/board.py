"""The one place that weighs what a board has shown: whether it agrees, how surely, where it first differs, and why."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats
from micro_rt.bundles.bundle import Bundle
from micro_rt.bundles.c_export import inputs_crc32
from micro_rt.bundles.layers import Place
from micro_rt.diagnosis.causes import Search, find_causes
from micro_rt.diagnosis.certainty import Certainty, certainty_of
from micro_rt.diagnosis.evidence import Evidence, Pairing, Shown, ShownValues
from micro_rt.errors import InputError
from micro_rt.runtime.batch import execute
from micro_rt.runtime.comparison import Difference, compare_outputs, compare_tensor, rerun_layer
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import vector_count


@dataclass(frozen=True)
class TensorCheck:
    """One tensor of one vector. ``shown`` has one row. Only values of the tensor's type can give a ``difference``.

    ``is_inherited`` says that it differs, but is just what its layer makes of the inputs that the board has shown.
    """

    shown: Shown
    match: bool
    expected: Array
    difference: Difference | None = None
    is_inherited: bool = False

    @property
    def place(self) -> Place:
        return self.shown.place


@dataclass(frozen=True)
class Diagnosis:
    """The verdict on a run of ``count`` vectors, of which the board has shown those ``checked``.

    ``tensors`` are those of ``vector``, the first that differs, in the order of execution. ``is_located`` says that
    all inputs of the first layer that differs were seen to be right. ``failures`` rule out a match whatever the values.
    ``is_pairing_open`` says that it was the values, and not the log's words, that told which vectors these are.
    """

    program: Program
    evidence: Evidence
    count: int
    checked: tuple[int, ...]
    differing: tuple[int, ...]
    vector: int
    tensors: tuple[TensorCheck, ...]
    certainty: Certainty
    failures: tuple[str, ...]
    doubts: tuple[str, ...]
    is_pairing_open: bool = False
    is_located: bool = False
    search: Search = field(default_factory=Search)

    @property
    def first_difference(self) -> TensorCheck | None:
        return next((each for each in self.tensors if not each.match), None)

    @property
    def match(self) -> bool:
        return not (self.differing or self.failures)

    @property
    def model_is_proved(self) -> bool:
        return self.evidence.model_checksum == zlib.crc32(self.program.model.source)

    @property
    def is_exact(self) -> bool:
        """Whether every compared bit was pinned down, and nothing that may be the board's was left unread."""
        return self.certainty.is_exact and not (self.evidence.unread or self.evidence.damage or self.is_pairing_open)


def diagnose(
    program: Program,
    inputs: Sequence[Array],
    evidence: Evidence,
    *,
    bundle: Bundle | None = None,
    reals: Mapping[int, Floats] | None = None,
    engine: str = "auto",
    threads: int | None = None,
    progress: Callable[[int], object] | None = None,
) -> Diagnosis:
    """Weighs the evidence of a run on ``inputs``, which are those of the ``bundle`` if there is one.

    ``reals`` are the values that some inputs were quantized from, by position.
    Damaged evidence can show a mismatch, but is an error where the rest agrees.
    """
    checked, count = evidence.vectors, vector_count(inputs)
    other_model = list(_other_model(program, evidence))
    if evidence.inputs_checksums and inputs_crc32(inputs) not in evidence.inputs_checksums:
        advice = "Build the firmware again, or check against the bundle that it was built with"
        raise InputError(". ".join([*other_model, "The self-test in the log has run other inputs than these", advice]))
    if not checked.size:
        reasons = *other_model, *evidence.failures, *evidence.damage
        raise InputError(next(iter(reasons), "the board has shown no tensor"))
    if checked[-1] >= count:
        raise InputError(f"there is no vector {checked[-1]}: they are 0 to {count - 1}")
    indexes = {place.tensor.index for place in evidence.places}
    result = execute(program, inputs, keep=indexes, engine=engine, threads=threads, progress=progress)
    known = {**result.tensors, **dict(zip(program.model.main.inputs, inputs, strict=True))}
    predicted = {index: known[index] for index in indexes}
    if pairing := _better_pairing(evidence, predicted, has_bundle=bool(bundle)):
        evidence = evidence.paired(pairing)
    evidence = evidence.comparable_with(predicted)
    if not (checked := evidence.vectors).size:
        raise InputError(next(iter(evidence.failures), f"nothing can be compared: {evidence.unread[-1]}"))
    differing = evidence.differing_vectors(predicted)
    is_bundles_target = bool(bundle and bundle.target == program.target.name)
    stored = bundle.vectors.outputs if bundle else result.outputs
    is_bundles_test = is_bundles_target and compare_outputs(program.model.outputs, result.outputs, stored).match
    failures = [*other_model, *evidence.failures]
    failures += evidence.failed_tests if is_bundles_test and not differing.size else ()
    if evidence.damage and not (differing.size or failures):
        raise InputError(evidence.damage[0])
    certainty = certainty_of(evidence, predicted)
    doubts = [*evidence.damage, *evidence.doubts, *(f"Not compared: {each}" for each in evidence.unread)]
    if is_bundles_target and not is_bundles_test:
        doubts.append(f"The bundle's outputs are not what {program.target} gives today, which is what was compared.")
    if differing.size or pairing:
        doubts += evidence.assumptions
    if not (differing.size or failures):
        doubts += [*certainty.doubts, *evidence.failed_tests]
    vector = int((differing if differing.size else checked)[0])
    tensors = tuple(_checks(evidence.of([vector]), predicted, vector))
    diagnosis = Diagnosis(
        program, evidence, count, tuple(checked.tolist()), tuple(differing.tolist()), vector, tensors, certainty,
        tuple(failures), tuple(doubts), pairing is not None,
    )  # fmt: skip
    if not differing.size:
        return diagnosis
    tensors = tuple(replace(each, is_inherited=_is_inherited(diagnosis, each)) for each in tensors)
    search = find_causes(program, inputs, evidence, predicted, reals, engine)
    return replace(diagnosis, tensors=tensors, is_located=_is_located(diagnosis), search=search)


def _better_pairing(evidence: Evidence, predicted: Mapping[int, Array], *, has_bundle: bool) -> Pairing | None:
    """One under which fewer vectors differ. Firmware may loop over one vector of a bundle, but not of a test set."""
    allowed = [each for each in Pairing if each in evidence.open_pairings and (has_bundle or each is Pairing.FROM_ONE)]
    if not allowed:
        return None
    return min(
        [None, *allowed],
        key=lambda each: (evidence.paired(each) if each else evidence).differing_vectors(predicted).size,
    )


def _other_model(program: Program, evidence: Evidence) -> Iterator[str]:
    if evidence.model_checksum not in (None, own := zlib.crc32(program.model.source)):
        yield f"The board holds another model: its CRC-32 is 0x{evidence.model_checksum:08X}, not 0x{own:08X}"


def _checks(evidence: Evidence, predicted: Mapping[int, Array], vector: int) -> Iterator[TensorCheck]:
    """For each tensor the record that tells most: one that differs, and values before a checksum."""
    for place in evidence.places:
        rows = (
            each.rows(np.array([row]))
            for each in evidence.shown
            if each.place == place
            for row in range(len(each.vectors))
        )
        checks = [_check(row, predicted[place.tensor.index][vector, ...], vector) for row in rows]
        yield min(checks, key=lambda check: (check.match, not isinstance(check.shown, ShownValues)))


def _check(shown: Shown, expected: Array, vector: int) -> TensorCheck:
    if not isinstance(shown, ShownValues) or shown.is_foreign:
        return TensorCheck(shown, bool(shown.agrees_with(expected[None])[0]), expected)
    differs, settled = np.flatnonzero(shown.differing(expected[None])), np.array(expected).ravel()
    settled[differs] = shown.dump.values[0, differs]  # a value that was printed with few digits is not an error
    difference = compare_tensor(shown.place.tensor, settled[None], expected[None], [vector])
    return TensorCheck(shown, difference is None, expected, difference and replace(difference, compared=shown.width))


def _is_whole(check: TensorCheck) -> bool:
    return not (isinstance(check.shown, ShownValues) and check.shown.is_partial)


def _is_inherited(diagnosis: Diagnosis, check: TensorCheck) -> bool:
    """Runs the layer on the board's own inputs, if all of them are known."""
    if check.match or not check.place.operator:
        return False
    known = list(filter(_is_whole, diagnosis.tensors))
    trace = {each.place.tensor.index: each.expected for each in known if each.match}
    trace |= {each.place.tensor.index: each.difference.actual for each in known if each.difference}
    outputs = rerun_layer(diagnosis.program, diagnosis.program.steps[check.place.number], trace)
    return bool(outputs) and bool(check.shown.agrees_with(outputs[check.place.tensor.index])[0])


def _is_located(diagnosis: Diagnosis) -> bool:
    first = diagnosis.first_difference
    if first is None or not first.place.operator:
        return True
    step = diagnosis.program.steps[first.place.number]
    right = {each.place.tensor for each in diagnosis.tensors if each.match and _is_whole(each)}
    has_state = step.call is None or step.call.keeps_state or not step.node.inputs
    return not has_state and all(each.is_constant or each in right for each in step.node.inputs if each)
