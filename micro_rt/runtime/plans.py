"""Plans: which steps of a program run as generated code, and which take a sequence one vector at a time.

A chunk of a sequence still runs layer after layer. Only a `Stretch`, from the first use of some state to its last,
takes the vectors in order, and does so in one native call if serial code covers all of it.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from weakref import WeakKeyDictionary

from micro_rt.jit import planner
from micro_rt.jit.lowered import tensors_read
from micro_rt.jit.serial.jobs import Job
from micro_rt.jit.serial.lowering import lower
from micro_rt.jit.serial.stream import Stream
from micro_rt.operators.call import Role
from micro_rt.operators.control_flow import call_once, called_subgraphs
from micro_rt.operators.resource_variables import var_handle
from micro_rt.runtime.cost import Cost, total_cost
from micro_rt.runtime.machine import Task
from micro_rt.runtime.program import Program
from micro_rt.runtime.tasks import Generated, Stretch
from micro_rt.targets.verdict import Step

_LARGEST_ARENA = 2**21
"""Of a stream, in words of 64 bytes."""
_JOB_COST, _SERIAL_OPERATION = 100_000, 0.1
"""In the units of the cost model: to place and link a job, and one of `Cost.operations`."""
_sequence_costs: WeakKeyDictionary[Program, Cost] = WeakKeyDictionary()


class Planner:
    """Divides steps of the main subgraph into tasks, which give the tensors in ``keep`` and those read later."""

    def __init__(self, steps: Sequence[Step], keep: Collection[int]) -> None:
        watched = (x.index for step in steps if step.has_trigger for x in tensors_read(step))
        self._steps, self._keep = steps, {*keep, *watched}
        self._last_reader = {x.index: step.node.operator.index for step in steps for x in tensors_read(step)}

    def for_a_batch(self, steps: Sequence[Step]) -> Iterator[Task]:
        """A recurrent layer whose state is reset for each vector has serial code only."""
        for each in planner.plan(steps, self._needed_after(steps)):
            if not isinstance(each, Step):
                yield Generated(each)
            elif each.call and any(operand.role is Role.FRESH_STATE for operand in each.call.operands):
                yield self._streamed([each]) or each
            else:
                yield each

    def for_one_vector(self, steps: Sequence[Step]) -> Iterator[Task]:
        for _, group in groupby(steps, lambda step: self.jobs[step] is not None):
            stream = self._streamed(some := tuple(group))
            yield from [stream] if stream else self.for_a_batch(some)

    def for_a_sequence(self, steps: Sequence[Step]) -> Iterator[Task]:
        """Layers without state join a covered stretch beside them, so that their tensors stay in the arena."""
        for is_covered, group in groupby(_parts(steps), lambda part: None not in map(self.jobs.get, part[1])):
            for in_order, some in _joined(list(group), whole=is_covered):
                if in_order:
                    yield Stretch(some, tuple(self.for_one_vector(some)), [*self._needed_after(some)])
                else:
                    yield from self.for_a_batch(some)

    @cached_property
    def jobs(self) -> dict[Step, list[Job] | None]:
        """The serial code of each step that has some."""
        writers = {y.index: step.call for step in self._steps if step.call for y in step.call.outputs}
        return {step: lower(step, writers) for step in self._steps}

    def _streamed(self, steps: Sequence[Step]) -> Generated | None:
        """Of steps that all have serial code, or of which none has."""
        jobs = [job for step in steps for job in self.jobs[step] or ()]
        stream = Stream(steps, jobs, self._needed_after(steps)) if jobs else None
        return Generated(stream) if stream and stream.arena_words <= _LARGEST_ARENA else None

    def _needed_after(self, steps: Sequence[Step]) -> set[int]:
        written = (y.index for step in steps if step.call for y in step.call.outputs)
        last = steps[-1].node.operator.index if steps else 0
        return {index for index in written if index in self._keep or self._last_reader.get(index, -1) > last}


def sequence_cost(program: Program) -> Cost:
    """Of planning and running one sequence, given that its routines are compiled. It is the same on every machine.

    Each branch and each loop counts as run once per vector.
    """
    if program not in _sequence_costs:
        jobs = Planner(program.steps, ()).jobs
        in_order = {x for state, steps in _parts(program.steps) if state or program.ends_early for x in steps}
        branching = (x.node.operator for x in program.all_steps if x.call and x.call.kernel is not call_once)
        called = (x for each in branching for index in called_subgraphs(each) for x in program.subgraphs[index])
        singly = total_cost([*called, *(step for step in in_order if jobs[step] is None)])
        batched = total_cost(step for step in jobs if jobs[step] is None and step not in in_order)
        _sequence_costs[program] = Cost(
            batched.fixed + _JOB_COST * sum(len(each or ()) for each in jobs.values()),
            batched.per_vector + singly.of(1) + int(program.cost.operations * _SERIAL_OPERATION),
        )
    return _sequence_costs[program]


def _joined(parts: Sequence[tuple[bool, Sequence[Step]]], *, whole: bool) -> Iterator[tuple[bool, tuple[Step, ...]]]:
    """Neighbouring parts of one kind as one. With ``whole``, one part that runs in order draws in all others."""
    draws_in = whole and any(in_order for in_order, _ in parts)
    for in_order, group in groupby(parts, lambda part: draws_in or part[0]):
        yield in_order, tuple(step for _, steps in group for step in steps)


def _parts(steps: Sequence[Step]) -> Iterator[tuple[bool, Sequence[Step]]]:
    """The shortest runs of steps that share no state with others, each with whether it has any."""
    last_use = {state: position for position, step in enumerate(steps) for state in _states(step)}
    start = end = 0
    for position, step in enumerate(steps):
        ends = [last_use[state] for state in _states(step)]
        end = max(end, position, *ends)
        if end == position:
            yield bool(ends), steps[start : position + 1]
            start = position + 1


def _states(step: Step) -> Iterator[Hashable]:
    """What a step shares with other vectors. Resource variables and all that subgraphs keep count as one."""
    yield from (tensor for tensor in (*tensors_read(step), *step.node.outputs) if tensor.is_variable)
    if (call := step.call) is None or call.kernel is var_handle or (call.kernel is call_once and not call.keeps_state):
        return
    if "machine" in call.keywords:
        yield "machine"
    if call.keeps_state:
        yield step
