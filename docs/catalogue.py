"""Every known hazard, with the targets and operators whose tables list it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from micro_rt.targets.declaration import Runtime
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.names import parse_target, target_names


@dataclass
class HazardScope:
    """A hazard's targets and operators. A CPU or option is named only if it is needed; no operators means any."""

    targets: list[str] = field(default_factory=list)
    operators: set[str] = field(default_factory=set)


def hazard_catalogue() -> dict[Hazard, HazardScope]:
    catalogue: dict[Hazard, HazardScope] = {}
    for target in (parse_target(name) for name in target_names() if name.count("+") <= 1):
        for hazard, operators in _listed_hazards(target.runtime):
            scope = catalogue.setdefault(hazard, HazardScope())
            scope.operators.update(operators)
            if not any(set(parse_target(each).parts) <= set(target.parts) for each in scope.targets):
                scope.targets.append(target.name)
    return catalogue


def _listed_hazards(runtime: Runtime) -> Iterator[tuple[Hazard, list[str]]]:
    common = (*runtime.common_hazards, runtime.ignored_check, runtime.skipped_assert)
    yield from ((hazard, []) for hazard in common if hazard)
    yield from ((hazard, [name]) for name, support in runtime.operators.items() for hazard in support.hazards)
