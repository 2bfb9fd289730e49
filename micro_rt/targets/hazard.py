"""A known bug of a runtime, as data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum

from micro_kernels.primitives.arrays import Array
from micro_rt.operators.node import Node


class Harm(Enum):
    """The effect of a hazard on a run."""

    REPEATABLE = "repeatable: the bits are reproduced, with a warning"
    UNDEFINED = "undefined: no bits are predicted"
    FATAL_INPUTS = "undefined on some inputs: a run on such an input stops with an error"
    """The kernel itself recognises those inputs, and raises `UndefinedBehaviourError`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Hazard:
    """A known bug or pitfall of a runtime. ``id`` never changes; ``name`` says in kebab case what goes wrong.

    ``condition``, ``effect`` and ``advice`` are whole sentences, for warnings and for the manual.

    ``applies`` is the condition on the model. If the values matter too, ``trigger`` is given the node's inputs (each
    with the axis of vectors), and tells whether any vector meets it. It must not read the kernel's state, because it
    is asked only after generated code has run.

    One that is ``derived`` was read from the source of code that no emulator runs, so no real runtime has shown it.
    One that strikes ``at_load`` does so even in a subgraph that never runs.
    """

    id: str
    name: str
    condition: str
    effect: str
    advice: str
    applies: Callable[[Node], object]
    harm: Harm = Harm.REPEATABLE
    trigger: Callable[[Node, Sequence[Array | None]], object] | None = None
    derived: bool = False
    at_load: bool = False

    @property
    def depends_on_values(self) -> bool:
        return self.trigger is not None or self.harm is Harm.FATAL_INPUTS
