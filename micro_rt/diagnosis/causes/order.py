"""Which of the causes that fit is the likeliest: the one that asks the least change of what the user believes."""

from collections.abc import Sequence

from micro_kernels.primitives.cpu import HOST
from micro_rt.diagnosis.causes.case import Guess
from micro_rt.targets.names import Target


def rank(guess: Guess, own: Target) -> tuple[int, ...]:
    """Lower is likelier: another build of the user's runtime, a plain mistake, another runtime, an odd rounding.

    A user who has named a CPU knows it, so it is kept for as long as any target with that CPU fits.
    """
    if (target := guess.target) is None:
        return (3 if guess.is_arithmetic else 1,)
    is_other_runtime = target.runtime.name != own.runtime.name
    is_other_cpu = target.cpu.name != own.cpu.name
    drops_cpu = is_other_cpu and own.cpu.name != HOST.name
    is_other_family = target.runtime.allocator != own.runtime.allocator
    tier = 2 if is_other_runtime or drops_cpu else 0
    return (
        tier,
        drops_cpu,
        is_other_runtime,
        is_other_family,
        is_other_cpu,
        len(_changes(target, own)),
        not target.verified,
    )


def nearest(targets: Sequence[Target], own: Target) -> list[Target]:
    """Without those that change all that an earlier one changes, and more."""
    kept: list[Target] = []
    for target in targets:
        if not any(_changes(other, own) < _changes(target, own) for other in kept):
            kept.append(target)
    return kept


def _changes(target: Target, own: Target) -> set[str]:
    """The runtime and the CPU if they are others, and the options that are added or dropped."""
    options = ({part for part in each.parts if part.startswith("+")} for each in (target, own))
    return set.symmetric_difference(*options) | {target.runtime.name, target.cpu.name} - {
        own.runtime.name,
        own.cpu.name,
    }
