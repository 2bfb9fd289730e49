"""The one interface behind which Python functions and C programs run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.cpu import Cpu
from micro_rt.errors import KernelError
from micro_rt.runtime.user_kernels.layer import Layer


class DeclinedError(KernelError):
    """A kernel's answer that it does not support this layer."""


class MemoryFaultError(KernelError):
    """A kernel's misuse of memory, or a sanitizer's report, on one of the vectors. ``deed`` begins with a verb."""

    def __init__(self, deed: str, vector: int = 0) -> None:
        super().__init__(deed)
        self.deed, self.vector = deed, vector


@dataclass
class Usage:
    """What an emulated CPU spent on one layer: the sum over ``calls``, and the deepest stack."""

    calls: int = 0
    instructions: int = 0
    stack_bytes: int = 0

    def add(self, other: "Usage") -> None:
        self.calls += other.calls
        self.instructions += other.instructions
        self.stack_bytes = max(self.stack_bytes, other.stack_bytes)


class UserKernel(ABC):
    """A kernel that a user wrote. Its ``str`` names it in messages."""

    @abstractmethod
    def _start(self, cpu: Cpu, *, is_guarded: bool) -> "RunningKernel":
        """As after a reset, if the kernel has a program of its own. Only a comparison puts its buffers at guards."""


class RunningKernel(UserKernel):
    """A kernel that takes one layer after another, and may remember them. ``usage`` goes by `Layer.index`."""

    def __init__(self, name: str, *, is_emulated: bool = False) -> None:
        self._name, self.is_emulated = name, is_emulated
        self.usage: dict[int, Usage] = {}

    def __str__(self) -> str:
        return self._name

    def _start(self, cpu: Cpu, *, is_guarded: bool) -> "RunningKernel":
        return self

    @abstractmethod
    def compute(self, layer: Layer, inputs: Sequence[Array | None], outputs: Sequence[Array]) -> None:
        """Fill ``outputs``. Every array has the axis of vectors. A `KernelError` begins with a verb."""

    def finish(self) -> None:
        """Raises a `KernelError` for what shows only at the end, such as a leak."""
