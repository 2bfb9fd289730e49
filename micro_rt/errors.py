"""The errors that micro-rt raises, and its warnings."""

from micro_kernels.status import Status


class MicroRtError(Exception):
    """Base of every error that micro-rt raises."""


class ModelError(MicroRtError):
    """The bytes are not a valid model."""


class InputError(MicroRtError):
    """An input, a file or an argument cannot be used."""


class KernelError(InputError):
    """A kernel of the user's own cannot be loaded, fails, or breaks the rules of its interface."""


class StatusError(MicroRtError):
    """The real runtime refuses the model. ``status`` is what onert-micro returns, or the closest for the others."""

    def __init__(self, message: str, status: Status = Status.FAILED_CHECK_CONDITION) -> None:
        super().__init__(message)
        self.status = status


class UndefinedResultError(MicroRtError):
    """The real runtime crashes, halts or reads undefined memory, so there are no bits to predict."""


class NotModelledError(MicroRtError):
    """The real runtime computes something that micro-rt does not model."""


class HazardWarning(UserWarning):
    """The bits are those of the real runtime, but a known bug of that runtime shaped them."""


class FileWarning(UserWarning):
    """A file was read in spite of a flaw."""
