"""The result of configuring an operator: a kernel, its parameters and the tensors that it works on."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from inspect import Parameter, signature
from typing import Protocol, TypeAlias

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.cpu import Cpu
from micro_kernels.status import Status
from micro_rt import limits
from micro_rt.errors import NotModelledError
from micro_rt.model.graph import ABSENT, Tensor
from micro_rt.operators.outcomes import modelled_only_if

Kernel: TypeAlias = Callable[..., Status]
"""Called as ``kernel(params, *inputs, *outputs)``, without ``params`` if there are none.

Every array has a leading axis of test vectors, unless it is a `shared` operand. The outputs are contiguous and start as
zeros. A kernel that has a keyword-only parameter ``cpu`` or ``machine`` is given one.
"""


class RunContext(Protocol):
    """The part of the interpreter that control flow and resource variables use."""

    variables: dict[Hashable, Array]
    """State that persists from one vector to the next. It is empty when a run starts."""

    def call(self, subgraph: int, inputs: Sequence[Array], rows: Ints) -> list[Array]:
        """Run a subgraph for these rows of the calling kernel's vectors. ``inputs`` hold only those rows."""


class Role(Enum):
    """The way an operand is passed to its kernel: see `shared` and `state`."""

    PER_VECTOR = auto()
    SHARED = auto()
    STATE = auto()
    FRESH_STATE = auto()


@dataclass(frozen=True)
class Operand:
    """An input of a kernel. Without a tensor the kernel receives ``None``."""

    tensor: Tensor | None
    role: Role = Role.PER_VECTOR


def shared(tensor: Tensor | None) -> Operand:
    """Passed without the axis of vectors, as weights are. If it is not constant, the kernel runs once per value."""
    return Operand(tensor, Role.SHARED)


def state(tensor: Tensor, *, kept: bool = True) -> Operand:
    """A variable tensor that the kernel updates in place. If not ``kept``, it is reset before each vector."""
    return Operand(tensor, Role.STATE if kept else Role.FRESH_STATE)


def private_state(name: str, type_name: str, *shape: int, kept: bool = True) -> Operand:
    """State that a kernel keeps in memory of its own, and not in a tensor of the model. It starts as zeros."""
    limits.ELEMENTS.enforce(math.prod(shape), f"the {name} that it keeps", NotModelledError)
    return state(Tensor(ABSENT, name, type_name, shape, is_variable=True), kept=kept and 0 not in shape)


def initial_state(tensor: Tensor, count: int) -> Array:
    """The runtimes reset a variable with ``memset``: to its zero point if it is int8, otherwise to 0."""
    return np.full((count, *tensor.shape), tensor.zero_point if tensor.type == "int8" else 0).astype(tensor.dtype)


@dataclass(frozen=True, eq=False)
class Call:
    """One operator, ready to run.

    ``work`` counts its multiply-adds per vector, where they outnumber its elements. ``keeps_state`` says that one
    vector affects the next. ``passes`` counts the iterations of the kernel's Python loops, each about one NumPy
    expression, where the model decides their number: they cost time however few elements they touch.

    A kernel that ``leaves_unwritten`` some of its outputs, as upstream's does, gets them as masked arrays. It assigns
    just the elements that upstream writes, and the others never become values.

    The layers after it run only on every ``period``-th call. The other calls end the invocation, which is no error.
    """

    kernel: Kernel
    params: object
    operands: tuple[Operand, ...]
    outputs: tuple[Tensor, ...]
    cpu: Cpu
    work: int = 0
    keeps_state: bool = False
    passes: int = 0
    leaves_unwritten: bool = False
    period: int = 1

    def __post_init__(self) -> None:
        if (outputs := len(self.outputs)) != 1:
            arguments = (self.params is not None) + len(self.operands) + outputs
            modelled_only_if(_takes(self.kernel, arguments), f"its kernel does not write {outputs} outputs")

    @property
    def keywords(self) -> tuple[str, ...]:
        """Which of ``cpu`` and ``machine`` the kernel asks for."""
        return _keywords(self.kernel)

    def execute(
        self, inputs: Sequence[Array | None], outputs: Sequence[Array], machine: RunContext | None = None
    ) -> Status:
        offered = {"cpu": self.cpu, "machine": machine}
        params = () if self.params is None else (self.params,)
        return self.kernel(*params, *inputs, *outputs, **{name: offered[name] for name in self.keywords})


def _takes(kernel: Kernel, arguments: int) -> bool:
    kinds = [each.kind for each in signature(kernel).parameters.values() if each.name != "cpu"]
    return Parameter.VAR_POSITIONAL in kinds or kinds.count(Parameter.POSITIONAL_OR_KEYWORD) == arguments


@lru_cache(maxsize=512)
def _keywords(kernel: Kernel) -> tuple[str, ...]:
    return tuple(name for name in ("cpu", "machine") if name in signature(kernel).parameters)
