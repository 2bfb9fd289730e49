"""The work that aiming may do, in the units of `runtime.cost`."""

from collections.abc import Callable

DEFAULT_WORK = 3 * 10**9


class Budget:
    """``effort`` times the default work, which is spent in phases."""

    def __init__(self, effort: float, progress: Callable[[int], object] = lambda percent: None) -> None:
        self.total = self._limit = int(effort * DEFAULT_WORK)
        self.spent, self._reported, self._progress = 0, 0, progress

    @property
    def left(self) -> int:
        return max(0, self._limit - self.spent)

    def allow(self, percent: int) -> None:
        """Begin a phase that ends when this share of the total is spent."""
        self._limit = self.total * percent // 100

    def report(self) -> None:
        """Tell ``progress`` how many percent have been spent since it was last told."""
        percent = min(100, 100 * self.spent // max(1, self.total))
        self._progress(percent - self._reported)
        self._reported = percent
