"""One model under hundreds of targets, at the price of the few ways in which they treat its layers.

A program depends on a runtime's `Rules` for the model's operators, a layer's verdict on its own rules, and its call on
just a part of those. Each is made once for all the targets that agree in that, and in what it asks of their CPUs.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import fields, replace
from functools import cache, partial
from typing import Any, Generic, TypeVar

from micro_kernels.primitives.cpu import Cpu
from micro_rt.diagnosis.fingerprints import call_fingerprint, step_fingerprint
from micro_rt.model.graph import Model
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.runtime.program import Program, assemble
from micro_rt.targets.declaration import Runtime
from micro_rt.targets.names import Target
from micro_rt.targets.verdict import Rules, Step, judge

T = TypeVar("T")

_FIELDS = frozenset(each.name for each in fields(Cpu))
_PROPERTIES = _FIELDS | {"floats_are_modelled"}
"""Every float layer asks that one. As a question about the maths library, it would set all of those apart."""


class TargetPrograms:
    """The programs of one model.

    A call's fingerprint covers all that it asks of the CPU as it runs. So taking that asks the same in advance.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._nodes = [[Node(model, at, each) for each in graph.operators] for at, graph in enumerate(model.subgraphs)]
        self._names = list(dict.fromkeys(node.name for nodes in self._nodes for node in nodes))
        self._programs, self._steps, self._calls = _Shared[Program](), _Shared[Step](), _Shared[Call]()
        self._distinct_rules: list[Rules] = []
        self._number_of = cache(self._numbered)
        self._rules_of = cache(self._rules_for_the_model)

    def program(self, target: Target) -> Program:
        """It computes what ``target`` does, but may bear the name of another one."""
        numbers = self._rules_of(target.runtime)
        return self._programs.get(
            (target.runtime.model_checks, *numbers.values()), target.cpu, partial(self._assembled, target, numbers)
        )

    def _rules_for_the_model(self, runtime: Runtime) -> dict[str, int]:
        return {name: self._number_of(Rules.of(runtime, name)) for name in self._names}

    def _numbered(self, rules: Rules) -> int:
        """Rules are slow to compare, so each gets a number. Its configure function is made to share its calls."""
        support = rules.support and replace(rules.support, configure=partial(self._call, rules.support.configure))
        self._distinct_rules.append(replace(rules, support=support))
        return len(self._distinct_rules) - 1

    def _assembled(self, target: Target, numbers: Mapping[str, int], cpu: Cpu) -> Program:
        steps = [[self._step(node, numbers[node.name], cpu) for node in nodes] for nodes in self._nodes]
        return assemble(self._model, target, steps)

    def _step(self, node: Node, number: int, cpu: Cpu) -> Step:
        def judged(cpu: Cpu) -> Step:
            step_fingerprint(step := judge(node, self._distinct_rules[number], cpu))
            return step

        return self._steps.get((node, number), cpu, judged)

    def _call(self, configure: Callable[[Node], Call], node: Node) -> Call:
        def configured(cpu: Cpu) -> Call:
            call_fingerprint(call := configure(replace(node, cpu=cpu)), node.subgraph)
            return call

        return self._calls.get((node.operator, configure, node.rounding, node.read_tensor), node.cpu, configured)


class _Shared(Generic[T]):
    """Values that are made for one CPU, and serve every CPU that answers alike what was asked in making them."""

    def __init__(self) -> None:
        self._known: dict[Hashable, list[tuple[dict[str, object], T]]] = {}

    def get(self, key: Hashable, cpu: Cpu, make: Callable[[Cpu], T]) -> T:
        known, facts = self._known.setdefault(key, []), cpu.facts if isinstance(cpu, _NotingCpu) else _facts(cpu)
        for answers, value in known:
            if answers.items() <= facts.items():
                _pass_on(answers, cpu)
                return value
        noting, answers = _NotingCpu(**{name: facts[name] for name in _FIELDS}), {}
        vars(noting).update(facts=facts, answers=answers)
        try:
            known.append((answers, make(noting)))
        finally:
            _pass_on(answers, cpu)
            object.__setattr__(noting, "__class__", Cpu)  # Calls keep it, and code is generated only for a plain one.
        return known[-1][1]


class _NotingCpu(Cpu):
    """A CPU that notes which of its properties have been read."""

    facts: dict[str, Any]
    answers: dict[str, object]

    def __getattribute__(self, name: str) -> Any:
        if name not in _PROPERTIES:
            return super().__getattribute__(name)
        self.answers[name] = value = self.facts[name]
        return value


@cache
def _facts(cpu: Cpu) -> dict[str, Any]:
    return {name: getattr(cpu, name) for name in _PROPERTIES}


def _pass_on(answers: Mapping[str, object], cpu: Cpu) -> None:
    """What a part has asked, the whole that is being made of it has asked too."""
    if isinstance(cpu, _NotingCpu):
        cpu.answers.update(answers)
