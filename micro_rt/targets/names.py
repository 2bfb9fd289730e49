"""Targets by name: ``RUNTIME[@CPU][+OPTION...]``."""

import importlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

from micro_kernels.primitives.cpu import CPUS, Cpu
from micro_rt.errors import InputError
from micro_rt.files.text import suggestion
from micro_rt.model.graph import Model
from micro_rt.targets.families import overlay
from micro_rt.targets.options import OPTIONS
from micro_rt.targets.table import Runtime


@dataclass(frozen=True)
class Build:
    """What is known of a runtime without loading its tables, which are ``attribute`` in ``micro_rt.targets.module``."""

    upstream: str
    cpus: tuple[str, ...]
    module: str
    attribute: str = "RUNTIME"


BUILDS: Mapping[str, Build] = {
    "onert-micro": Build("onert-micro 2.0.0, mcu PAL, release build, with DEQUANTIZE", tuple(CPUS), "onert_micro"),
    "tflm": Build("tflite-micro 0.dev20261023182759, reference kernels, no assertions", tuple(CPUS), "tflm"),
    "cmsis-nn": Build("TFLM 90b983c with CMSIS-NN 99f736a, assertions on", tuple(CPUS), "cmsis_nn"),
    "litert-ref": Build("ai-edge-litert 2.4.1, reference kernels", ("host",), "desktop", "LITERT_REF"),
    "tflite-2.14-ref": Build("tflite-runtime 2.14.0, reference kernels", ("host",), "desktop", "TFLITE_2_14_REF"),
}

VERIFIED = frozenset({
    "onert-micro", "onert-micro@cortex-m4", "tflm", "cmsis-nn", "cmsis-nn@cortex-m4", "cmsis-nn@cortex-m55",
    "cmsis-nn@cortex-m4+single-rounding", "litert-ref", "tflite-2.14-ref",
})  # fmt: skip
"""The targets whose recorded outputs the tests replay, operator by operator. The others are derived from source."""

CORTEX_M_CAVEAT = (
    "Cortex-M results were recorded under QEMU with GCC 12.2 and newlib 3.3, not on silicon. On cortex-m55, float "
    "operators that CMSIS-NN's glue does not hold are derived."
)


@dataclass(frozen=True, eq=False)
class Target:
    """A runtime's tables and a CPU, with all options applied."""

    runtime_name: str
    cpu_name: str
    options: tuple[str, ...]
    runtime: Runtime
    cpu: Cpu

    @property
    def name(self) -> str:
        return _spell(self.runtime_name, self.cpu_name, self.options)

    @property
    def upstream(self) -> str:
        return BUILDS[self.runtime_name].upstream

    @property
    def verified(self) -> bool:
        return self.name in VERIFIED

    def __str__(self) -> str:
        return self.name


def target_for(model: Model, name: str | None = None) -> Target:
    """The target of this name. The default is onert-micro for a ``.circle`` and TFLM for a ``.tflite``."""
    return parse_target(name if name is not None else "onert-micro" if model.format == "circle" else "tflm")


def parse_target(name: str) -> Target:
    """The target of this name. Spellings of one target give the same object."""
    if not isinstance(name, str):
        raise InputError(f"a target is a name such as 'tflm' or 'onert-micro@cortex-m4', not {name!r}")
    head, *options = name.split("+")
    runtime, at, cpu = head.partition("@")
    cpu = cpu if at else "host"
    _require_known(runtime, BUILDS, "runtime")
    _require_known(cpu, BUILDS[runtime].cpus, f"CPU for {runtime}")
    for option in options:
        _require_known(option, options_of(runtime, cpu), f"option for {_spell(runtime, cpu, ())}")
    return _assemble(runtime, cpu, tuple(sorted(set(options))))


def options_of(runtime: str, cpu: str) -> list[str]:
    """The options that change something for this runtime on this CPU."""
    return sorted(name for name, option in OPTIONS.items() if runtime in option.changes and option.fits(CPUS[cpu]))


def target_names(most_options: int = len(OPTIONS)) -> Iterator[str]:
    """Every target, those with fewer options first."""
    for count in range(most_options + 1):
        for runtime, build in BUILDS.items():
            for cpu in build.cpus:
                for options in combinations(options_of(runtime, cpu), count):
                    yield _spell(runtime, cpu, options)


def _spell(runtime: str, cpu: str, options: Iterable[str]) -> str:
    return "+".join([runtime if cpu == "host" else f"{runtime}@{cpu}", *options])


def _require_known(word: str, known: Iterable[str], what: str) -> None:
    if word not in (choices := list(known)):
        hint = suggestion(word, choices)
        raise InputError(f"{word!r} is no {what}. Choose from: {', '.join(choices) or '(none)'}.{hint}")


@cache
def _assemble(runtime_name: str, cpu_name: str, options: tuple[str, ...]) -> Target:
    build = BUILDS[runtime_name]
    runtime: Runtime = getattr(importlib.import_module(f"micro_rt.targets.{build.module}"), build.attribute)
    operators, cpu = overlay(runtime.operators, runtime.on_cpu.get(cpu_name, {})), CPUS[cpu_name]
    for option in options:
        operators, cpu = OPTIONS[option].changes[runtime_name](operators, cpu)
    return Target(runtime_name, cpu_name, options, replace(runtime, operators=operators), cpu)
