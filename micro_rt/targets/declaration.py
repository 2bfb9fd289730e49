"""All that micro-rt knows of a runtime, as one value. Other code reads these fields, and never tests the name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from micro_kernels.primitives.cpu import Cpu
from micro_rt.model.graph import Model, Operator, Subgraph
from micro_rt.operators.node import Node, ReadTensor
from micro_rt.targets.allocations import AllocationTable
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.table import Check, Requests, Table


@dataclass(frozen=True)
class Symbols:
    """The symbols by which a firmware shows that it has a runtime or an option: patterns of mangled names' starts."""

    own: str | None = None
    library: str | None = None
    """A kernel library that the runtime must link too. Such a runtime wins over the one that it is built on."""
    excluded: str | None = None

    kernels: str = ""
    """A runtime's own functions, whose machine code shows whether floats are fused."""
    vector_extensions: Mapping[str, str] = field(default_factory=dict, hash=False)
    """By extension, the kernels for one that the build attributes do not show."""
    unmodelled: Mapping[str, str] = field(default_factory=dict, hash=False)
    """By name, other kernel libraries that the runtime can be built with."""

    @property
    def required(self) -> tuple[str, ...]:
        return tuple(pattern for pattern in (self.own, self.library) if pattern)


@dataclass(frozen=True)
class Option:
    """A build switch: a change to the runtime, to the CPU or to both. It is offered on the CPUs that it ``fits``."""

    name: str
    meaning: str
    change_runtime: Callable[["Runtime"], "Runtime"] = lambda runtime: runtime
    change_cpu: Callable[[Cpu], Cpu] = lambda cpu: cpu
    fits: Callable[[Cpu], bool] = lambda cpu: True
    symbols: Symbols | None = None


@dataclass(frozen=True)
class Glue:
    """The C++ that runs a bundle's self-test in a firmware: a template of `micro_rt.bundles`, and what it must know."""

    template: str
    kernel_names: Mapping[str, str]
    """The kernels whose names in C++ are not the operator's words, capitalized."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Runtime:
    """One pinned upstream build. One that differs little from another is a ``dataclasses.replace`` of that."""

    name: str
    upstream: str
    cpus: Mapping[str, Cpu]
    """The first is the default."""

    options: tuple[Option, ...] = ()
    """They are applied in this order."""

    verified: tuple[str, ...] = ()
    """The targets whose recorded outputs the tests replay, operator by operator. The others are derived from source."""

    operators: Table
    vector_operators: Mapping[str | None, Table] = field(default_factory=dict)
    """The entries that differ on a CPU with a vector extension, by that extension."""

    unmodelled: frozenset[str] = frozenset()
    """Operators that the runtime has, but the table lacks. Any other operator that it lacks is refused."""

    read_tensor: ReadTensor | None = None

    model_checks: tuple[Callable[[Model], object], ...] = ()
    """Made on the model as a whole, before any operator is looked at. They raise as a `Check` does."""

    common_checks: tuple[Check, ...] = ()
    """Made on every operator as the model loads. Their failure is never ignored."""

    common_run_checks: tuple[Check, ...] = ()

    common_hazards: tuple[Hazard, ...] = ()
    """Those that any operator can have."""

    advice: tuple[Callable[[Node], str | None], ...] = ()
    """Each may know the cure for an operator that gives no value: a sentence, without its full stop."""

    ignored_check: Hazard | None = None
    """If given, only the last operator of a subgraph is refused for a failed check; on the others it is this hazard."""

    skipped_assert: Hazard | None = None
    """If given, assertions are compiled out and a failing one is this hazard. Otherwise it halts the program."""

    prepares_all_subgraphs: bool = True
    """Otherwise it makes only some of its checks on a subgraph that nothing calls."""

    allocator: Literal["arena", "heap"] | None = None
    """How tensors get their memory, if that is modelled."""

    scratch: Mapping[str, Requests] = field(default_factory=dict)
    allocations: AllocationTable = field(default_factory=dict)
    """What else the kernels take from an arena."""

    arena_doubts: tuple[str, ...] = ()
    """The reasons for which the size of an arena is only an estimate, whatever the model."""

    runs_in_place: Callable[[Subgraph, Operator], bool] = lambda graph, operator: False
    """Whether a heap gives an operator's output the block of its first input."""

    reads_circle: bool = False
    conversion_needed: Callable[[Model], str | None] = lambda model: None
    """A sentence for the user, if the predictions hold for a model but the firmware cannot load that very file."""

    symbols: Symbols | None = None
    """Of runtimes that have the same, such as the dates of one, a firmware is taken for the first."""

    glue: Glue | None = None
    uses_cmsis_nn: bool = False
