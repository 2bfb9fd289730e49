"""The one interface behind which Python functions and C programs run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import KernelError
from micro_rt.runtime.user_kernels.layer import Layer


class DeclinedError(KernelError):
    """A kernel's answer that it does not support this layer."""


class UserKernel(ABC):
    """A kernel that a user wrote. Its ``str`` names it in messages."""

    @abstractmethod
    def _compute(self, layer: Layer, inputs: Sequence[Array | None], outputs: Sequence[Array]) -> None:
        """Fill ``outputs``. Every array has the axis of vectors. A `KernelError` begins with a verb."""
