"""A memory plan, as data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal, TypeAlias

from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.targets.verdict import Step

Scratch: TypeAlias = Callable[[Step], list[int]]
"""The sizes of the scratch buffers that a layer takes."""


@dataclass(eq=False)
class Buffer:
    """A tensor, or scratch of the layer ``writer``. It is alive from ``first`` to ``last``, both included.

    The inputs are there at time 0. Without control flow, layer ``i`` runs at time ``i + 1``. ``overwrites`` are the
    buffers that held its bytes before it.
    """

    tensor: Tensor | None
    size: int
    first: int = -1
    last: int = -1
    writer: Node | None = None
    subgraph: int = 0
    offset: int | None = None
    overwrites: tuple["Buffer", ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        if self.tensor is None:
            return f"scratch of {self.writer}"
        return f"tensor {self.tensor.index}" + (f" of subgraph {self.subgraph}" if self.subgraph else "")


@dataclass(frozen=True)
class ArenaSize:
    """The smallest arena, aligned to 16 bytes, in which a model loads and runs. ``persistent`` bytes of it are kept.

    With ``doubts`` the ``size`` is an estimate, which errs upward.
    """

    size: int
    persistent: int
    doubts: tuple[str, ...]


@dataclass(frozen=True)
class MemoryPlan:
    """The buffers of a model under an allocator. Only an arena gives them offsets.

    ``activations_bytes`` is the arena's non-persistent part, or the heap's peak.
    ``left_out`` says what else the firmware needs. ``doubts`` are the reasons for which the figure is only an estimate.
    """

    allocator: Literal["arena", "heap"]
    activations_bytes: int
    buffers: tuple[Buffer, ...]
    left_out: tuple[str, ...]
    doubts: tuple[str, ...]
    arena: ArenaSize | None = None
    """All that a firmware must declare, if the runtime has an arena."""

    @property
    def exact(self) -> bool:
        return not self.doubts


def bytes_in_use(buffers: Sequence[Buffer], times: int) -> list[int]:
    """The sum of the live buffers at each time from 0."""
    changes = [0] * (times + 1)
    for buffer in buffers:
        changes[buffer.first] += buffer.size
        changes[buffer.last + 1] -= buffer.size
    return list(accumulate(changes[:times]))
