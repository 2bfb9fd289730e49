"""An operator table: how a runtime treats each operator that it has."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import lru_cache, partial
from inspect import signature
from typing import Self, TypeAlias

from micro_kernels.primitives.requantize import DOUBLE_ROUNDING, Rounding
from micro_kernels.status import Status
from micro_rt.errors import NotModelledError, UndefinedResultError
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.targets.hazard import Hazard

Check: TypeAlias = Callable[[Node], object]
"""Raises through the functions of `micro_rt.operators.outcomes`."""

Requests: TypeAlias = Callable[[Node], list[int]]
"""The sizes in bytes of the scratch buffers that an operator takes."""

ARENA_ALIGNMENT = 16
"""TFLM's arena rounds the size of every tensor and scratch buffer up to a multiple of this many bytes."""

ANY_TYPE = "any"


@dataclass(frozen=True)
class Support:
    """A table entry: how one runtime treats one operator. The fields are consulted in the order they stand in."""

    configure: Callable[..., Call]
    """Builds the call. What differs between runtimes is a keyword argument, set with `tuned`."""

    types: str
    """The types of the main input that have a kernel, separated by spaces, or `ANY_TYPE`."""

    _: KW_ONLY
    checks: tuple[Check, ...] = ()
    """What the runtime checks as it loads the model (configure, Prepare), in its order."""

    checks_type_at_load: bool = False
    """Whether it looks at the main input's type already then, so also in a subgraph that never runs."""

    main_input: int = 0
    other_types: Status | type[UndefinedResultError] | type[NotModelledError] | None = Status.UNSUPPORTED_TYPE
    """What a run ends in when the main input has another type. Undefined means: it succeeds and writes nothing.

    ``None`` means that the kernel never looks at the type, and a hazard says what follows.
    """

    run_checks: tuple[Check, ...] = ()
    """What the runtime checks only as it runs the operator."""

    asserts: tuple[Check, ...] = ()
    """What only a build with assertions checks."""

    hazards: tuple[Hazard, ...] = ()
    rounding: Rounding = DOUBLE_ROUNDING

    def tuned(self, **settings: object) -> Self:
        """The same entry, with keyword arguments for its configure function. An unknown one is a TypeError."""
        merged = partial(self.configure, **settings)
        return replace(
            self, configure=_with_settings(merged.func, *merged.args, **dict(sorted(merged.keywords.items())))
        )

    def takes(self, type_name: str) -> bool:
        return self.types == ANY_TYPE or type_name in self.types.split()


@lru_cache(maxsize=None, typed=True)
def _with_settings(configure: Callable[..., Call], /, *arguments: object, **settings: object) -> Callable[..., Call]:
    """Equal settings give one object, so entries that were tuned alike for different targets are equal."""
    signature(configure).bind_partial(*arguments, None, **settings)
    return partial(configure, *arguments, **settings)


Table: TypeAlias = Mapping[str, Support]
"""Entries by operator name."""
