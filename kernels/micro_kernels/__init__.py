"""The platform abstraction layer (PAL): kernels on plain arrays, with no notion of models, files or targets."""

from micro_kernels.operators.float_softmax import SoftmaxParams, softmax
from micro_kernels.primitives.cpu import CPUS
from micro_kernels.status import Status

__all__ = ["CPUS", "SoftmaxParams", "Status", "softmax"]
