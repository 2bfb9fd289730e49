"""A firmware that computes something else: another target, or a kernel with a fault."""

from collections.abc import Iterator, Mapping
from functools import cache, partial

from micro_rt.diagnosis.causes.case import Case, Guess
from micro_rt.operators.call import Call
from micro_rt.operators.description import LayerDescription
from micro_rt.stimuli.faults import FAULTS, Fault
from micro_rt.targets.names import parse_target, target_names
from micro_rt.targets.verdict import Step


def other_targets(case: Case) -> Iterator[Guess]:
    """Those that compute the same on this model share one prediction, which is tested once."""
    prediction_of = cache(lambda program: partial(case.run, program=program))
    for target in map(parse_target, target_names()):
        program = case.programs.program(target)
        yield Guess(target.name, "", prediction_of(case.runner.first_equal(program) or program), target)


def known_faults(case: Case) -> Iterator[Guess]:
    for fault in FAULTS:
        if fault.known_as:
            yield from _in_many_layers(case, fault)
            yield from _in_one_layer(case, fault)


def faults_in_many_layers(case: Case) -> Iterator[Guess]:
    return (guess for fault in _other_faults() for guess in _in_many_layers(case, fault))


def faults_in_one_layer(case: Case) -> Iterator[Guess]:
    return (guess for fault in _other_faults() for guess in _in_one_layer(case, fault))


def _other_faults() -> list[Fault]:
    """The variants come last, where a budget that runs out costs least."""
    faults = [fault for fault in FAULTS if not fault.known_as]
    return faults + [variant for fault in faults for variant in fault.variants]


def _in_many_layers(case: Case, fault: Fault) -> Iterator[Guess]:
    """In a function that all kernels share, or in one kernel. Libraries have one of their own for 1x1 filters."""
    faulty = case.faulty_calls(fault)
    groups: dict[str, list[Step]] = {}
    for step in faulty:
        groups.setdefault(f"every {step.node.name}", []).append(step)
    for step, call in faulty.items():
        if window := LayerDescription(call).window:
            size = "a 1x1" if window.size == (1, 1) else "a larger"
            groups.setdefault(f"every {step.node.name} with {size} filter", []).append(step)
    tried: list[list[Step]] = []
    for where, steps in (*groups.items(), ("every layer", list(faulty))):
        if len(steps) > 1 and steps not in tried:
            tried.append(steps)
            yield _guess(case, fault, {step: faulty[step] for step in steps}, where)


def _in_one_layer(case: Case, fault: Fault) -> Iterator[Guess]:
    """Without state, a layer cannot spoil a tensor that was finished before it."""
    places = [shown.place for shown in case.wrong_in(case.vector)]
    last = min(place.number if place.operator else -1 for place in places)
    for step, call in case.faulty_calls(fault).items():
        if case.program.keeps_state or step.node.subgraph_index or step.node.operator.index <= last:
            yield _guess(case, fault, {step: call}, str(step.node))


def _guess(case: Case, fault: Fault, faulty: Mapping[Step, Call], where: str) -> Guess:
    sentence = f"In {where}, {fault.sentence[0].lower()}{fault.sentence[1:]}"
    predict = partial(case.run, program=case.program.with_calls(faulty))
    return Guess(fault.known_as or fault.name, sentence, predict, is_arithmetic=fault.is_arithmetic)
