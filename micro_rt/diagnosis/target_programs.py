"""One model under hundreds of targets, with each layer configured once for all the targets that treat it alike.

A layer's verdict depends on its table entry, on a few rules of the runtime, and on the CPU. Most layers ask the CPU
nothing, so each is configured with a CPU that notes what it is asked, and serves every CPU that gives the same answers.
"""

from collections.abc import Hashable
from dataclasses import fields, replace
from functools import cached_property
from typing import Any

from micro_kernels.primitives.cpu import Cpu
from micro_rt.diagnosis.fingerprints import fingerprint
from micro_rt.model.graph import Model, Operator
from micro_rt.operators.node import Node
from micro_rt.runtime.program import Program, assemble
from micro_rt.targets.declaration import Runtime
from micro_rt.targets.names import Target
from micro_rt.targets.table import Support
from micro_rt.targets.verdict import Step, judge

_PROPERTIES = frozenset(each.name for each in fields(Cpu))
_RULES = (
    "allocator",
    "read_tensor",
    "common_checks",
    "common_run_checks",
    "common_hazards",
    "ignored_check",
    "skipped_assert",
)
"""What `judge` reads of a runtime, beside an operator's entry and scratch."""


class _NotingCpu(Cpu):
    """A CPU that notes which of its properties have been read."""

    @cached_property
    def answers(self) -> dict[str, object]:
        return {}

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if name in _PROPERTIES:
            self.answers[name] = value
        return value

    def stands_for(self, cpu: Cpu) -> bool:
        return self.answers.items() <= vars(cpu).items()


class TargetPrograms:
    """The programs of one model.

    Kernels may ask the CPU more as they run. So a result holds only if `program` still gives the same program after it.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._names = {operator.key for graph in model.subgraphs for operator in graph.operators}
        self._numbers: dict[Hashable, int] = {}
        self._rules: dict[Runtime, dict[str, int]] = {}
        self._steps: dict[tuple[Operator, int], list[tuple[_NotingCpu, Step]]] = {}
        self._programs: dict[Hashable, Program] = {}

    def program(self, target: Target) -> Program:
        """It computes what ``target`` does, but may bear the name of another one."""
        rules, graphs = self._rules_of(target.runtime), enumerate(self._model.subgraphs)
        steps = [[self._step(at, each, rules[each.key], target) for each in graph.operators] for at, graph in graphs]
        key = target.runtime.model_checks, *(id(step) for each in steps for step in each)
        if key not in self._programs:
            self._programs[key] = assemble(self._model, target, steps)
        return self._programs[key]

    def _rules_of(self, runtime: Runtime) -> dict[str, int]:
        """For each operator's name, a number that stands for all that `judge` reads of the runtime."""
        if runtime not in self._rules:
            common = tuple(getattr(runtime, name) for name in _RULES)
            keys = {
                name: (_entry_key(runtime.operators.get(name)), runtime.scratch.get(name), common)
                for name in self._names
            }
            self._rules[runtime] = {
                name: self._numbers.setdefault(key, len(self._numbers)) for name, key in keys.items()
            }
        return self._rules[runtime]

    def _step(self, subgraph: int, operator: Operator, rules: int, target: Target) -> Step:
        known = self._steps.setdefault((operator, rules), [])
        for cpu, step in known:
            if cpu.stands_for(target.cpu):
                return step
        cpu = _NotingCpu(**{name: getattr(target.cpu, name) for name in _PROPERTIES})
        known.append((cpu, judge(Node(self._model, subgraph, operator), replace(target, cpu=cpu))))
        return known[-1][1]


def _entry_key(entry: Support | None) -> Hashable:
    """An option tunes the configure function anew for each target, so that is compared by its settings."""
    return entry and (
        fingerprint(entry.configure),
        *(part for part in vars(entry).values() if part is not entry.configure),
    )
