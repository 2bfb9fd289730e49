"""Every known hazard, with the places at which the tables mention it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from micro_rt.targets.hazard import Hazard
from micro_rt.targets.names import all_runtimes, parse_target


@dataclass
class Reach:
    """``targets`` names a CPU only if the hazard is absent on the host. No ``operators`` means: any."""

    targets: list[str] = field(default_factory=list)
    operators: set[str] = field(default_factory=set)


def hazard_catalogue() -> dict[Hazard, Reach]:
    catalogue: dict[Hazard, Reach] = {}
    for runtime in all_runtimes():
        for name in (parse_target(f"{runtime.name}@{cpu}").name for cpu in runtime.cpus):
            for hazard, operators in _mentions(name):
                reach = catalogue.setdefault(hazard, Reach())
                reach.operators.update(operators)
                if runtime.name not in reach.targets and name not in reach.targets:
                    reach.targets.append(name)
    return catalogue


def _mentions(target: str) -> Iterator[tuple[Hazard, list[str]]]:
    runtime = parse_target(target).runtime
    yield from ((hazard, []) for hazard in (runtime.ignored_check, runtime.skipped_assert) if hazard)
    yield from ((hazard, [name]) for name, support in runtime.operators.items() for hazard in support.hazards)
