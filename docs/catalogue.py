"""Every known hazard, with the targets and operators whose tables list it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from micro_rt.targets.hazard import Hazard
from micro_rt.targets.names import all_runtimes, parse_target


@dataclass
class HazardScope:
    """A hazard's targets and operators. A CPU is named only if the host is unaffected; no operators means any."""

    targets: list[str] = field(default_factory=list)
    operators: set[str] = field(default_factory=set)


def hazard_catalogue() -> dict[Hazard, HazardScope]:
    catalogue: dict[Hazard, HazardScope] = {}
    for runtime in all_runtimes():
        for name in (parse_target(f"{runtime.name}@{cpu}").name for cpu in runtime.cpus):
            for hazard, operators in _listed_hazards(name):
                scope = catalogue.setdefault(hazard, HazardScope())
                scope.operators.update(operators)
                if runtime.name not in scope.targets and name not in scope.targets:
                    scope.targets.append(name)
    return catalogue


def _listed_hazards(target: str) -> Iterator[tuple[Hazard, list[str]]]:
    runtime = parse_target(target).runtime
    common = (*runtime.common_hazards, runtime.ignored_check, runtime.skipped_assert)
    yield from ((hazard, []) for hazard in common if hazard)
    yield from ((hazard, [name]) for name, support in runtime.operators.items() for hazard in support.hazards)
