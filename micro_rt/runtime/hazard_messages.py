"""Warning messages: one per hazard, however many layers it affects."""

import warnings
from collections.abc import Iterable, Sequence

from micro_rt.errors import HazardWarning
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.names import Target
from micro_rt.targets.verdict import Finding

_LAYERS_NAMED = 3


def by_hazard(findings: Iterable[Finding]) -> dict[Hazard, list[Finding]]:
    groups: dict[Hazard, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.hazard, []).append(finding)
    return groups


def places_named(group: Sequence[Finding], most: int) -> str:
    """The layers of the first few findings, and the number of the others."""
    places = ", ".join(str(finding.node) for finding in group[:most])
    return f"{places} and {len(group) - most:,} more" if len(group) > most else places


def hazard_messages(findings: Iterable[Finding], target: Target) -> list[str]:
    messages = []
    for hazard, group in by_hazard(findings).items():
        places = places_named(group, _LAYERS_NAMED)
        detail = f" Here, {group[0].detail}." if group[0].detail else ""
        text = f"{hazard.condition}{detail} {hazard.effect} {hazard.advice}"
        messages.append(f"[{hazard.id}] {target}, {places}: {text} ({hazard.name})")
    return messages


def warn_caller(findings: Iterable[Finding], target: Target) -> None:
    """Issue the warnings, attributed to the caller of the calling function."""
    for message in hazard_messages(findings, target):
        warnings.warn(message, HazardWarning, stacklevel=3)
