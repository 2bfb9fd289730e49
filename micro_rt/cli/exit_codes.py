"""How a command ends."""

from enum import IntEnum

from micro_rt.errors import NotModelledError, StatusError, UndefinedResultError


class ExitCode(IntEnum):
    """The last three follow ``sysexits.h`` and the shell, so that no accident reads as a mismatch."""

    OK = 0
    MISMATCH = 1
    UNUSABLE = 2
    REFUSED = 3
    NOT_MODELLED = 4
    INTERNAL_ERROR = 70
    INTERRUPTED = 130
    BROKEN_PIPE = 141


def exit_code_of(error: BaseException) -> ExitCode:
    if isinstance(error, StatusError | UndefinedResultError):
        return ExitCode.REFUSED
    return ExitCode.NOT_MODELLED if isinstance(error, NotModelledError) else ExitCode.UNUSABLE
