"""Three ways to say that an operator gives no predictable value. Reasons state what is needed and what was found."""

from collections.abc import Callable
from typing import TypeAlias

from micro_kernels.status import Status
from micro_rt.errors import NotModelledError, StatusError, UndefinedResultError

Outcome: TypeAlias = Callable[[object, str], None]
"""One of the three, for a condition that some runtimes check and others assume."""


def refused_unless(condition: object, reason: str, status: Status = Status.FAILED_CHECK_CONDITION) -> None:
    """The runtime checks this, and reports a failure."""
    if not condition:
        raise StatusError(reason, status)


def undefined_unless(condition: object, reason: str) -> None:
    """The runtime assumes this. Otherwise it aborts, goes out of bounds or leaves output unwritten."""
    if not condition:
        raise UndefinedResultError(reason)


def modelled_only_if(condition: object, reason: str) -> None:
    """Otherwise the runtime may compute a result, but micro-rt cannot predict it."""
    if not condition:
        raise NotModelledError(reason)
