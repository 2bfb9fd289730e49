"""A model configured for a target: every operator judged once, ready to run any number of vectors."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

from micro_rt import limits
from micro_rt.errors import MicroRtError, NotModelledError, StatusError, UndefinedResultError
from micro_rt.model.graph import Model, Subgraph, Tensor
from micro_rt.model.tensor_types import OPAQUE_TYPES
from micro_rt.operators.call import Call, Role
from micro_rt.operators.control_flow import subgraphs_called_by, subgraphs_in_use
from micro_rt.operators.node import Node
from micro_rt.runtime.cost import Cost, charge_for_touching, total_cost
from micro_rt.targets.names import Target
from micro_rt.targets.recorded import Basis, basis_of
from micro_rt.targets.verdict import Failure, Finding, Phase, Rules, Step, judge, judge_model


@dataclass(frozen=True, eq=False)
class Program:
    """A model under a target. ``subgraphs`` holds the steps of each subgraph; the first is the main one."""

    model: Model
    target: Target
    subgraphs: tuple[tuple[Step, ...], ...]

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.subgraphs[0]

    @cached_property
    def all_steps(self) -> tuple[Step, ...]:
        return tuple(step for steps in self.subgraphs for step in steps)

    @cached_property
    def writers(self) -> Mapping[Tensor, Step]:
        """The step of the main subgraph that writes each tensor."""
        return {tensor: step for step in self.steps for tensor in step.node.outputs}

    @cached_property
    def failures(self) -> tuple[Failure, ...]:
        """Every failure, the decisive one first: a refusal stands whatever the layers before it would have given.

        A subgraph that nothing calls is loaded, but never runs.
        """
        reached = subgraphs_in_use(self.model)
        of_the_model = judge_model(self.model, self.target.runtime.model_checks)
        met = (step for step in self.all_steps if step.node.subgraph_index in reached or not step.loads)
        failures = (*of_the_model, *(step.failure for step in met if step.failure))
        return tuple(sorted(failures, key=lambda each: (_severity(each.cause), each.phase)))

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Every hazard whose condition on the model holds, those that also depend on values included."""
        return tuple(finding for step in self.all_steps for finding in step.findings)

    @cached_property
    def basis(self) -> Basis:
        """Whether the predictions for this model are verified."""
        return basis_of(self.target, self.all_steps)

    @cached_property
    def keeps_state(self) -> bool:
        """Whether a vector's outputs can depend on the vectors before it."""
        reached = subgraphs_in_use(self.model)
        return any(step.call.keeps_state for index in reached for step in self.subgraphs[index] if step.call)

    @cached_property
    def leaves_unwritten(self) -> bool:
        """Whether a tensor can have elements without a defined value, which `micro_rt.runtime.unwritten` follows."""
        return self.ends_early or any(step.call.leaves_unwritten for step in self.all_steps if step.call)

    @cached_property
    def ends_early(self) -> bool:
        """Whether some vectors skip the last layers, whose outputs are then unwritten."""
        return any(step.call.period > 1 for step in self.steps if step.call)

    @cached_property
    def cost(self) -> Cost:
        """With each subgraph counted once."""
        return total_cost(self.all_steps)

    @cached_property
    def charges(self) -> tuple[tuple[int, int], ...]:
        """The operators and the work that the limits charge for a call of each subgraph. The call is one operator."""
        return tuple(
            (1 + len(steps), charge_for_touching(each.input_tensors + each.output_tensors) + total_cost(steps).charge)
            for each, steps in zip(self.model.subgraphs, self.subgraphs, strict=True)
        )

    @cached_property
    def operator_names(self) -> list[str]:
        """The operators that a firmware must register, sorted. A custom one goes by its own name."""
        return sorted({step.node.operator.custom_code or step.node.name for step in self.all_steps})

    def leading_to(self, vector: int) -> slice:
        """The vectors that decide the result of one: itself, and with state those before it."""
        return slice(0 if self.keeps_state else vector, vector + 1)

    def vectors_reaching(self, layer: int) -> slice:
        """The vectors of a sequence for which this layer runs: all, unless one before it ends invocations early."""
        period = math.prod(step.call.period for step in self.steps[:layer] if step.call)
        return slice(period - 1, None, period)

    def require_runnable(self) -> None:
        """Raise what stands in the way of any run. A failure inside a branch or a loop waits until it is reached."""
        for failure in self.failures:
            if failure.node is None or failure.phase is Phase.LOAD or failure.node.subgraph_index == 0:
                raise failure.error(self.target)
        if unwritten := _unwritten(self.model.main, self.steps):
            raise UndefinedResultError(f"nothing in the model writes its output {unwritten[0].name!r}")
        _require_own_memory(self.model.inputs)
        limits.WORK.enforce(sum(work for _, work in self.charges), "one vector of the model")
        depth, callers = 0, {0}
        while callers := subgraphs_called_by(self.model, callers):
            depth += 1
            limits.SUBGRAPH_DEPTH.enforce(depth, f"the calls that lead to subgraph {min(callers)}")

    def with_calls(self, calls: Mapping[Step, Call], *, keep_hazards: bool = True) -> Self:
        """A copy in which these steps make other calls. Every change to what a run computes is made this way."""
        changed = {
            step.node: Step(step.node, call, findings=step.findings if keep_hazards else ())
            for step, call in calls.items()
        }
        subgraphs = tuple(tuple(changed.get(step.node, step) for step in steps) for steps in self.subgraphs)
        return replace(self, subgraphs=subgraphs)


@lru_cache(maxsize=8)
def prepare(model: Model, target: Target) -> Program:
    """Judge and configure every operator. This never raises for a verdict, so that all of them can be listed."""
    judged = [
        [judge(Node(model, at, each), Rules.of(target.runtime, each.key), target.cpu) for each in graph.operators]
        for at, graph in enumerate(model.subgraphs)
    ]
    return assemble(model, target, judged)


def assemble(model: Model, target: Target, judged: Sequence[Sequence[Step]]) -> Program:
    """The program of each subgraph's judged operators, in which one that reads or writes out of turn fails."""
    return Program(model, target, tuple(tuple(_in_turn(*each)) for each in zip(model.subgraphs, judged, strict=True)))


def _severity(cause: MicroRtError) -> int:
    return 0 if isinstance(cause, StatusError) else 1 if isinstance(cause, UndefinedResultError) else 2


def _in_turn(subgraph: Subgraph, steps: Sequence[Step]) -> Iterator[Step]:
    written = set(subgraph.inputs)
    for step in steps:
        cause = step.call and _data_flow_error(step.call, written)
        yield replace(step, call=None, failure=Failure(step.node, Phase.RUN, cause)) if cause else step
        written.update(step.node.operator.outputs)


def _data_flow_error(call: Call, written: set[int]) -> MicroRtError | None:
    read = [operand.tensor for operand in call.operands if operand.tensor and operand.role is not Role.FRESH_STATE]
    for tensor in (*read, *call.outputs):
        if tensor.type in OPAQUE_TYPES:
            return NotModelledError(f"tensors of type {tensor.type} are not computed with")
    for tensor in read:
        if not _has_values(tensor, written):
            return UndefinedResultError(f"it reads tensor {tensor.name!r} before anything has written it")
    states = [operand.tensor for operand in call.operands if operand.role is Role.STATE]
    for tensor in call.outputs:
        if tensor.is_constant:
            return UndefinedResultError(f"it writes to the constant {tensor.name!r}")
        if tensor.index in written or (tensor.is_variable and tensor not in states):
            return NotModelledError(f"it overwrites tensor {tensor.name!r}")
    return None


def _require_own_memory(inputs: tuple[Tensor, ...]) -> None:
    """Otherwise what the firmware writes to an input is not what the first layer finds there."""
    seen = set()
    for tensor in inputs:
        if tensor.is_constant or tensor in seen:
            how = "a constant" if tensor.is_constant else "listed twice"
            raise NotModelledError(f"the model's input {tensor.name!r} is {how}, which is not modelled")
        seen.add(tensor)


def _has_values(tensor: Tensor, written: set[int]) -> bool:
    return tensor.index in written or tensor.is_constant or tensor.is_variable or not tensor.size


def _unwritten(subgraph: Subgraph, steps: tuple[Step, ...]) -> list[Tensor]:
    written = {*subgraph.inputs, *(tensor.index for step in steps if step.call for tensor in step.call.outputs)}
    return [tensor for tensor in subgraph.output_tensors if not _has_values(tensor, written)]
