"""A firmware that computes something else: another target, or a kernel with a fault."""

from collections.abc import Iterator

from micro_rt.diagnosis.causes.case import Case, Guess
from micro_rt.operators.call import Call
from micro_rt.runtime.program import prepare
from micro_rt.stimuli.faults import FAULTS, Fault
from micro_rt.targets.names import parse_target, target_names
from micro_rt.targets.verdict import Step

_FIRST_SCALE = "first-scale-only"
_NAMES = {_FIRST_SCALE: "first-channel-scale"}


def other_targets(case: Case) -> Iterator[Guess]:
    for name in target_names():
        yield Guess(name, "", case.run_as(prepare(case.program.model, parse_target(name))))


def first_channel_scale(case: Case) -> Iterator[Guess]:
    for fault in FAULTS:
        if fault.name == _FIRST_SCALE:
            yield from _in_many_layers(case, fault)
            yield from _in_one_layer(case, fault)


def faults_in_many_layers(case: Case) -> Iterator[Guess]:
    return (guess for fault in FAULTS if fault.name != _FIRST_SCALE for guess in _in_many_layers(case, fault))


def faults_in_one_layer(case: Case) -> Iterator[Guess]:
    return (guess for fault in FAULTS if fault.name != _FIRST_SCALE for guess in _in_one_layer(case, fault))


def _in_many_layers(case: Case, fault: Fault) -> Iterator[Guess]:
    """In a function that all kernels share, or in the kernel of one operator."""
    faulty = _faulty_calls(case, fault)
    operators = dict.fromkeys(step.node.name for step, _ in faulty)
    if len(operators) > 1:
        yield _guess(case, fault, faulty, "every layer")
    for name in operators:
        if len(some := [(step, call) for step, call in faulty if step.node.name == name]) > 1:
            yield _guess(case, fault, some, f"every {name}")


def _in_one_layer(case: Case, fault: Fault) -> Iterator[Guess]:
    """Without state, a layer cannot spoil a tensor that was finished before it."""
    places = [each.place for each in case.evidence if not each.agrees_with(case.expected[each.place.tensor.index])]
    last = min((place.number if place.operator else -1 for place in places), default=-1)
    for step, call in _faulty_calls(case, fault):
        if case.program.keeps_state or step.node.subgraph_index or step.node.operator.index <= last:
            yield _guess(case, fault, [(step, call)], str(step.node))


def _faulty_calls(case: Case, fault: Fault) -> list[tuple[Step, Call]]:
    return [(step, call) for step in case.program.all_steps if step.call and (call := fault.apply(step.call))]


def _guess(case: Case, fault: Fault, faulty: list[tuple[Step, Call]], where: str) -> Guess:
    program = case.program.with_calls(dict(faulty))
    sentence = f"In {where}, {fault.sentence[0].lower()}{fault.sentence[1:]}"
    return Guess(_NAMES.get(fault.name, fault.name), sentence, case.run_as(program))
