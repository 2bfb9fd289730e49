"""A target's verdict on one operator: the call that computes it, and all that is wrong with it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from typing import Self

import numpy as np

from micro_kernels.primitives.cpu import Cpu
from micro_kernels.status import OutsideModelError, Status, UndefinedBehaviourError
from micro_rt.errors import MicroRtError, NotModelledError, StatusError, UndefinedResultError
from micro_rt.model.graph import Model
from micro_rt.operators.call import Call
from micro_rt.operators.control_flow import subgraphs_in_use
from micro_rt.operators.node import Node, ReadTensor
from micro_rt.operators.outcomes import undefined_unless
from micro_rt.targets.custom_operators import why_refused
from micro_rt.targets.declaration import Runtime
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.names import Target
from micro_rt.targets.table import Check, Requests, Support


class Phase(IntEnum):
    """When the real runtime meets a problem."""

    LOAD = 0
    RUN = 1


@dataclass(frozen=True)
class Failure:
    """Why an operator gives no value or, without a ``node``, why the model as a whole does not."""

    node: Node | None
    phase: Phase
    cause: MicroRtError
    hazard: Hazard | None = None

    def error(self, target: Target) -> MicroRtError:
        """The error for the user, which names target, layer and reason."""
        reason, place = str(self.cause).rstrip(".") + ".", self.node or "the model"
        if self.hazard:
            reason += f" {self.hazard.advice} [{self.hazard.id}] ({self.hazard.name})"
        elif self.node:
            reason += "".join(f" {cure}." for advise in target.runtime.advice if (cure := advise(self.node)))
        if isinstance(self.cause, StatusError):
            status = self.cause.status
            return StatusError(f"{target} refuses {place} with {status.name}: {reason}", status)
        if isinstance(self.cause, UndefinedResultError):
            return UndefinedResultError(
                f"{target} has no defined result {'at' if self.node else 'for'} {place}: {reason}"
            )
        error = NotModelledError(f"{place} is not modelled for {target}: {reason}")
        error.__cause__ = self.cause.__cause__
        return error


@dataclass(frozen=True)
class Finding:
    """A hazard whose condition an operator meets. ``detail`` says how, where the hazard alone does not."""

    node: Node
    hazard: Hazard
    detail: str = ""


@dataclass(frozen=True)
class Step:
    """An operator under a target. It has either a call or a failure."""

    node: Node
    call: Call | None
    failure: Failure | None = None
    findings: tuple[Finding, ...] = ()

    @property
    def has_trigger(self) -> bool:
        """Whether a hazard must see the values of its inputs."""
        return any(finding.hazard.trigger for finding in self.findings)

    @property
    def loads(self) -> bool:
        return not self.failure or self.failure.phase is Phase.RUN


@dataclass(frozen=True, kw_only=True)
class Rules:
    """All that a runtime says of one kind of operator. Under equal rules, and on one CPU, a layer gets one verdict.

    ``support`` is its table entry, and ``arena_scratch`` what it asks of an arena. The rest is as in `Runtime`.
    """

    support: Support | None
    is_unmodelled: bool
    arena_scratch: Requests | None
    read_tensor: ReadTensor | None
    common_checks: tuple[Check, ...]
    common_run_checks: tuple[Check, ...]
    common_hazards: tuple[Hazard, ...]
    ignored_check: Hazard | None
    skipped_assert: Hazard | None
    prepares_all_subgraphs: bool

    @classmethod
    def of(cls, runtime: Runtime, operator: str) -> Self:
        return cls(
            support=runtime.operators.get(operator),
            is_unmodelled=operator in runtime.unmodelled,
            arena_scratch=runtime.scratch.get(operator) if runtime.allocator == "arena" else None,
            read_tensor=runtime.read_tensor,
            common_checks=runtime.common_checks,
            common_run_checks=runtime.common_run_checks,
            common_hazards=runtime.common_hazards,
            ignored_check=runtime.ignored_check,
            skipped_assert=runtime.skipped_assert,
            prepares_all_subgraphs=runtime.prepares_all_subgraphs,
        )


@contextmanager
def kernel_errors() -> Iterator[None]:
    """Translate what kernels and configure functions raise into micro-rt's errors.

    They are written for operators whose tensors fit each other. What the arithmetic itself rejects, in a model that no
    converter would write, is therefore reported as not modelled. A TypeError is a bug of micro-rt's, and passes.
    """
    try:
        with np.errstate(all="ignore"):
            yield
    except UndefinedBehaviourError as error:
        raise UndefinedResultError(str(error)) from None
    except OutsideModelError as error:
        raise NotModelledError(str(error)) from None
    except (ArithmeticError, LookupError, ValueError) as error:
        raise NotModelledError(f"its tensors and options do not fit each other ({error})") from error


@lru_cache(maxsize=8)
def judge_model(model: Model, checks: tuple[Callable[[Model], object], ...]) -> tuple[Failure, ...]:
    """What a runtime's checks find wrong with a model, apart from its operators."""
    failures = []
    for check in checks:
        try:
            check(model)
        except MicroRtError as error:
            failures.append(Failure(None, Phase.LOAD, error))
    return tuple(failures)


def judge(node: Node, rules: Rules, cpu: Cpu) -> Step:
    """Take an operator through everything that a runtime says of it."""
    findings: list[Finding] = []
    phase = Phase.LOAD
    cause: MicroRtError
    try:
        with kernel_errors():
            support = _entry(node, rules)
            node = replace(node, cpu=cpu, rounding=support.rounding, read_tensor=rules.read_tensor)
            findings += _load(node, support, rules)
            phase = Phase.RUN
            _check(node, rules.common_run_checks)
            _check_type(node, support)
            _check(node, support.run_checks)
            hazards = (*rules.common_hazards, *support.hazards)
            findings += [Finding(node, hazard) for hazard in hazards if hazard.applies(node)]
            for hazard in (finding.hazard for finding in findings):
                if hazard.harm is Harm.UNDEFINED and not hazard.trigger:
                    cause = UndefinedResultError(f"{hazard.condition} {hazard.effect}")
                    failure = Failure(node, Phase.LOAD if hazard.at_load else phase, cause, hazard)
                    return Step(node, None, failure, tuple(findings))
            findings += _assert(node, support, rules)
            _check_floats(node)
            return Step(node, support.configure(node), None, tuple(findings))
    except MicroRtError as error:
        is_certain = rules.prepares_all_subgraphs or node.subgraph_index in subgraphs_in_use(node.model)
        cause = error if is_certain else NotModelledError(f"nothing calls it, so this may go unnoticed: {error}")
        return Step(node, None, Failure(node, phase, cause), tuple(findings))


def _entry(node: Node, rules: Rules) -> Support:
    if rules.support:
        return rules.support
    if rules.is_unmodelled:
        raise NotModelledError("the runtime has this operator, but micro-rt has no model of that kernel")
    code = node.operator.custom_code
    raise StatusError("the runtime has no such operator" if code is None else why_refused(code), Status.UNSUPPORTED_OP)


def _check(node: Node, checks: tuple[Check, ...]) -> None:
    for check in checks:
        check(node)


def _load(node: Node, support: Support, rules: Rules) -> Iterator[Finding]:
    _check(node, rules.common_checks)
    try:
        _check(node, support.checks)
        if support.checks_type_at_load:
            _check_type(node, support)
    except StatusError as error:
        if rules.ignored_check is None or node.is_last:
            raise
        yield Finding(node, rules.ignored_check, str(error))
    _check_scratch_is_planned(node, rules.arena_scratch)


def _check_scratch_is_planned(node: Node, requests: Requests | None) -> None:
    """An arena's planner visits only the subgraphs that the first one calls, but it places every scratch buffer."""
    if requests and node.subgraph_index not in subgraphs_in_use(node.model):
        undefined_unless(
            not requests(node),
            "nothing calls its subgraph, as with a second signature, so the address of its scratch buffer is stored "
            "through a pointer that was never set. Export the model with one signature",
        )


def _check_type(node: Node, support: Support) -> None:
    tensor = node.optional(support.main_input)
    if tensor is None or support.other_types is None or support.takes(tensor.type):
        return
    reason = f"unsupported type {tensor.type} (supported: {', '.join(support.types.split())})"
    if isinstance(support.other_types, Status):
        raise StatusError(reason, support.other_types)
    if support.other_types is UndefinedResultError:
        reason += "; the kernel reports success without writing its output"
    raise support.other_types(reason)


def _check_floats(node: Node) -> None:
    if any(each and each.type == "float32" for each in node.inputs + node.outputs) and not node.cpu.floats_are_modelled:
        raise NotModelledError(
            f"nothing is measured of floats on {node.cpu.architecture}. "
            "Quantize the model to integers, including its inputs and outputs"
        )


def _assert(node: Node, support: Support, rules: Rules) -> Iterator[Finding]:
    try:
        _check(node, support.asserts)
    except StatusError as error:
        if rules.skipped_assert is None:
            raise UndefinedResultError(f"an assertion halts the program: {error}") from None
        yield Finding(node, rules.skipped_assert, str(error))
