"""Lines that several commands print alike."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from micro_rt.cli import terminal
from micro_rt.errors import HazardWarning
from micro_rt.model.graph import Tensor
from micro_rt.runtime.hazard_messages import hazard_messages
from micro_rt.targets.names import Target
from micro_rt.targets.verdict import Finding


def say_target(target: Target) -> None:
    terminal.say(f"Target: {target} ({'verified against recordings' if target.verified else 'derived from source'})")


def warn_of_hazards(findings: Iterable[Finding], target: Target) -> None:
    for message in hazard_messages(findings, target):
        terminal.warn(message)


@contextmanager
def hazards_as_warnings() -> Iterator[None]:
    """For a command that calls a public function: print each warning that it issues, once."""
    with warnings.catch_warnings(record=True, action="always", category=HazardWarning) as issued:
        yield
    for message in dict.fromkeys(str(each.message) for each in issued):
        terminal.warn(message)


def tensor_summary(tensor: Tensor) -> str:
    if tensor.scales.size > 1:
        return f"{tensor}, {tensor.scales.size} scales"
    return f"{tensor}, scale {tensor.scale!s}, zero point {tensor.zero_point}" if tensor.scales.size else str(tensor)
