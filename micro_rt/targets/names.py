"""Targets by name: ``RUNTIME[@CPU][+OPTION...]``."""

import importlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import TypeVar

from micro_kernels.primitives.cpu import Cpu
from micro_rt.errors import InputError
from micro_rt.files.text import suggestion
from micro_rt.model.graph import Model
from micro_rt.targets.declaration import Option, Runtime

T = TypeVar("T")

RUNTIME_PACKAGES = {
    "onert-micro": "micro_rt.targets.onert_micro",
    "tflm": "micro_rt.targets.tflm",
    "cmsis-nn": "micro_rt.targets.cmsis_nn",
    "litert-ref": "micro_rt.targets.desktop",
    "tflite-2.14-ref": "micro_rt.targets.desktop",
}
"""For each runtime, the package that has it among its ``RUNTIMES``. That is imported when a target first needs it."""


@dataclass(frozen=True, eq=False)
class Target:
    """A runtime on a CPU, with all options applied to both."""

    runtime: Runtime
    cpu: Cpu
    parts: tuple[str, ...]
    """Those of its name: the runtime, ``@CPU`` unless that is the default, and each ``+OPTION``."""

    @property
    def name(self) -> str:
        return "".join(self.parts)

    @property
    def verified(self) -> bool:
        return self.name in self.runtime.verified

    def __str__(self) -> str:
        return self.name


def target_for(model: Model, name: str | None = None) -> Target:
    """The target of this name. The default is onert-micro for a ``.circle`` and TFLM for a ``.tflite``."""
    return parse_target(name if name is not None else "onert-micro" if model.format == "circle" else "tflm")


def parse_target(name: str) -> Target:
    """The target of this name. Spellings of one target give the same object."""
    if not isinstance(name, str):
        raise InputError(f"a target is a name such as 'tflm' or 'onert-micro@cortex-m4', not {name!r}")
    head, *words = name.split("+")
    runtime_word, at, cpu_word = head.partition("@")
    runtime = _load(runtime_word)
    cpu = _choose(cpu_word, runtime.cpus, "CPU", f" for {runtime.name}") if at else _default_cpu(runtime)
    offered = {option.name: option for option in runtime.options if option.fits(cpu)}
    options = frozenset(_choose(word, offered, "option", f" for {head}") for word in words)
    return _assemble(runtime, cpu, options)


def all_runtimes() -> list[Runtime]:
    return [_load(name) for name in RUNTIME_PACKAGES]


def target_names() -> Iterator[str]:
    """Every target, those with fewer options first."""
    runtimes = all_runtimes()
    for count in range(1 + max(len(each.options) for each in runtimes)):
        for runtime in runtimes:
            for cpu in runtime.cpus.values():
                offered = sorted(option.name for option in runtime.options if option.fits(cpu))
                yield from ("".join(_parts(runtime, cpu, options)) for options in combinations(offered, count))


def _load(name: str) -> Runtime:
    runtimes: Iterable[Runtime] = importlib.import_module(_choose(name, RUNTIME_PACKAGES, "runtime")).RUNTIMES
    return {runtime.name: runtime for runtime in runtimes}[name]


def _choose(word: str, choices: Mapping[str, T], kind: str, scope: str = "") -> T:
    if word not in choices:
        known = f"Choose from: {', '.join(choices)}." if choices else f"It has no {kind}s."
        raise InputError(f"unknown {kind} {word!r}{scope}. {known}{suggestion(word, choices)}")
    return choices[word]


def _default_cpu(runtime: Runtime) -> Cpu:
    return next(iter(runtime.cpus.values()))


def _parts(runtime: Runtime, cpu: Cpu, options: Iterable[str]) -> tuple[str, ...]:
    at = () if cpu is _default_cpu(runtime) else (f"@{cpu.name}",)
    return runtime.name, *at, *(f"+{option}" for option in sorted(options))


@cache
def _assemble(runtime: Runtime, cpu: Cpu, options: frozenset[Option]) -> Target:
    parts = _parts(runtime, cpu, (option.name for option in options))
    vectorized = runtime.vector_operators.get(cpu.vector_extension, {})
    runtime = replace(runtime, operators={**runtime.operators, **vectorized})
    for option in runtime.options:
        if option in options:
            runtime, cpu = option.change_runtime(runtime), option.change_cpu(cpu)
    return Target(runtime, cpu, parts)
