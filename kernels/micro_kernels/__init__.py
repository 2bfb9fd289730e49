"""The platform abstraction layer (PAL): kernels on plain arrays, with no notion of models, files or targets."""

from micro_kernels.status import Status

__all__ = ["Status"]
