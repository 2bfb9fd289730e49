"""Targets by name: ``RUNTIME[@CPU][+OPTION...]``."""

import importlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from itertools import combinations

from micro_kernels.primitives.cpu import Cpu
from micro_rt.errors import InputError
from micro_rt.files.text import suggestion
from micro_rt.model.graph import Model
from micro_rt.targets.cpus import ALIASES, ALL_CPUS, usual_spelling
from micro_rt.targets.declaration import Option, Runtime
from micro_rt.targets.history.snapshots import SNAPSHOTS

RUNTIME_PACKAGES = {
    "onert-micro": "micro_rt.targets.onert_micro",
    "tflm": "micro_rt.targets.tflm",
    **dict.fromkeys(SNAPSHOTS, "micro_rt.targets.history.runtimes"),
    "cmsis-nn": "micro_rt.targets.cmsis_nn",
    "esp-nn": "micro_rt.targets.esp_nn",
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
    head, *words = re.sub(r"(?i)(?<=m0)\+(?=\+|$)", "plus", name).split("+")
    runtime_word, at, cpu_word = head.partition("@")
    runtime = _load(runtime_word)
    cpu = _cpu(runtime, usual_spelling(cpu_word)) if at else _default_cpu(runtime)
    return _assemble(runtime, cpu, frozenset(_option(runtime, cpu, word) for word in words))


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


def targets_around(own: Target) -> list[Target]:
    """Itself, every runtime on every CPU without options, and itself with one option more or less."""
    runtime = _load(own.runtime.name)
    cpu, chosen = runtime.cpus[own.cpu.name], {each for each in runtime.options if f"+{each.name}" in own.parts}
    plain = (_assemble(each, on, frozenset()) for each in all_runtimes() for on in each.cpus.values())
    switched = (_assemble(runtime, cpu, frozenset(chosen ^ {each})) for each in runtime.options if each.fits(cpu))
    return list(dict.fromkeys([own, *plain, *switched]))


def _load(name: str) -> Runtime:
    if name not in RUNTIME_PACKAGES:
        if (cpu := usual_spelling(name)) in (*ALL_CPUS, *ALIASES):
            names = (f"{each.name}@{cpu}" for each in all_runtimes() if ALIASES.get(cpu, cpu) in each.cpus)
            raise InputError(f"{name!r} is a CPU, and a target begins with a runtime. {_choices(names)}")
        raise InputError(f"unknown runtime {name!r}. {_choices(RUNTIME_PACKAGES)}{_typo(name, RUNTIME_PACKAGES)}")
    runtimes: Iterable[Runtime] = importlib.import_module(RUNTIME_PACKAGES[name]).RUNTIMES
    return {runtime.name: runtime for runtime in runtimes}[name]


def _cpu(runtime: Runtime, word: str) -> Cpu:
    """No name is suggested: those that look most alike, such as cortex-m3 and cortex-m33, compute differently."""
    if cpu := runtime.cpus.get(word) or runtime.cpus.get(ALIASES.get(word, "")):
        return cpu
    if word in ALL_CPUS or word in ALIASES:
        raise InputError(f"{runtime.name} is not modelled on {word}. {_choices(runtime.cpus)}")
    raise InputError(
        f"unknown CPU {word!r} for {runtime.name}. {_choices(runtime.cpus)} "
        "'micro-rt targets' lists the cores and chips that each stands for."
    )


def _option(runtime: Runtime, cpu: Cpu, word: str) -> Option:
    offered = {option.name: option for option in runtime.options if option.fits(cpu)}
    if word in offered:
        return offered[word]
    where, choices = "".join(_parts(runtime, cpu, ())), _choices(offered) if offered else "It has no options."
    if option := next((each for each in runtime.options if each.name == word), None):
        scope = [name for name, each in runtime.cpus.items() if option.fits(each)]
    else:
        scope = [each.name for each in all_runtimes() if word in (option.name for option in each.options)]
    if usual_spelling(word) in (*ALL_CPUS, *ALIASES):
        raise InputError(f"{word!r} is a CPU, which comes after an @, as in {runtime.name}@{word}.")
    if scope:
        raise InputError(f"the option {word!r} does not apply to {where}, only to {', '.join(scope)}. {choices}")
    raise InputError(f"unknown option {word!r} for {where}. {choices}{_typo(word, offered)}")


def _typo(word: str, names: Iterable[str]) -> str:
    """Only a slip of the finger is corrected. Other digits, or ``fma`` for ``no-fma``, mean another build."""
    alike = [name for name in names if re.findall(r"\d+", name) == re.findall(r"\d+", word)]
    return suggestion(word.lower(), get_close_matches(word.lower(), alike, cutoff=0.8))


def _choices(names: Iterable[str]) -> str:
    return f"Choose from: {', '.join(names)}."


def _default_cpu(runtime: Runtime) -> Cpu:
    return next(iter(runtime.cpus.values()))


def _parts(runtime: Runtime, cpu: Cpu, options: Iterable[str]) -> tuple[str, ...]:
    at = () if cpu is _default_cpu(runtime) else (f"@{cpu.name}",)
    return runtime.name, *at, *(f"+{option}" for option in sorted(options))


@cache
def _assemble(runtime: Runtime, cpu: Cpu, options: frozenset[Option]) -> Target:
    parts = _parts(runtime, cpu, (option.name for option in options))
    if cpu.vector_extension in runtime.vector_operators:
        runtime = _vectorized(runtime, cpu.vector_extension)
    for option in runtime.options:
        if option in options:
            runtime, cpu = _changed(runtime, option), option.change_cpu(cpu)
    return Target(runtime, cpu, parts)


@cache
def _vectorized(runtime: Runtime, extension: str | None) -> Runtime:
    return replace(runtime, operators={**runtime.operators, **runtime.vector_operators[extension]})


@cache
def _changed(runtime: Runtime, option: Option) -> Runtime:
    """Targets that differ only in their CPU share one runtime."""
    return option.change_runtime(runtime)
