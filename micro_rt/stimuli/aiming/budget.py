"""The work that aiming may do, in the units of `runtime.cost`."""

from collections.abc import Callable
from dataclasses import dataclass

DEFAULT_WORK = 3 * 10**9


@dataclass
class Budget:
    """An amount of work, spent in phases. ``limit`` is how far the present phase may go."""

    total: int
    progress: Callable[[int], object] = lambda percent: None
    spent: int = 0
    limit: int = 0
    _reported: int = 0

    @property
    def left(self) -> int:
        return max(0, self.limit - self.spent)

    def allow(self, percent: int) -> None:
        self.limit = self.total * percent // 100

    def report(self) -> None:
        """Tell ``progress`` how many percent have been spent since it was last told."""
        percent = min(100, 100 * self.spent // max(1, self.total))
        self.progress(percent - self._reported)
        self._reported = percent
