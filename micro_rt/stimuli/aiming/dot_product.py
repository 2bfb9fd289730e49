"""Finds codes that give a dot product a wanted value: a bounded knapsack problem."""

import math
from functools import cached_property

import numpy as np

from micro_kernels.primitives.arrays import Ints

_FINE_TAPS = 12
_DIGITS = 256


class DotProduct:
    """The product ``weights @ x`` for whole numbers ``x`` from ``low`` to ``high``.

    All taps steer the sum to within one weight of its goal. A dozen with small weights then settle the rest exactly,
    from a table of every sum that they can make. With no more taps than that and 8-bit codes, no solution is missed.
    """

    def __init__(self, weights: Ints, low: int, high: int) -> None:
        self._weights, self._low, self._high = weights, low, high
        rising = [tap for tap in np.argsort(np.abs(weights), kind="stable").tolist() if weights[tap]]
        self._fine = rising[:_FINE_TAPS]
        divisor = math.gcd(*weights[self._fine].tolist())
        for tap in rising[_FINE_TAPS:] if divisor > 1 else ():
            if weights[tap] % divisor:
                self._fine.append(tap)
                divisor = math.gcd(divisor, int(weights[tap]))

    def extreme(self, sign: int, start: Ints) -> Ints:
        """The codes with the greatest sum, or for a negative ``sign`` the least."""
        return np.where(self._weights == 0, start, np.where(self._weights * sign > 0, self._high, self._low))

    def solve(self, least: int, greatest: int, start: Ints) -> Ints | None:
        """Codes that resemble ``start``, with a sum from ``least`` to ``greatest``."""
        x = self._steered((least + greatest) // 2, start)
        if least <= int(self._weights @ x) <= greatest:
            return x
        weights, wanted = self._weights[self._fine], x[self._fine]
        origin = np.clip(wanted - _DIGITS // 2, self._low, self._high + 1 - _DIGITS)
        origin += (_DIGITS - 1) * (weights < 0)  # from here each tap can only raise the sum
        x[self._fine] = origin
        base = int(self._weights @ x)
        totals = np.arange(max(0, least - base), min(greatest - base, (_DIGITS - 1) * int(np.abs(weights).sum())) + 1)
        if not (totals := totals[self._can_make(len(weights), totals)]).size:
            return None
        rest, digits = int(totals[0]), np.arange(_DIGITS)
        for at, weight in reversed(list(enumerate(weights.tolist()))):
            possible = digits[: rest // abs(weight) + 1]
            possible = possible[self._can_make(at, rest - possible * abs(weight))]
            digit = int(possible[np.abs(possible - abs(wanted[at] - origin[at])).argmin()])
            x[self._fine[at]] += digit if weight > 0 else -digit
            rest -= digit * abs(weight)
        return x

    def _steered(self, goal: int, start: Ints) -> Ints:
        """Every tap goes the same share of its way to the extreme, and then some go one code further."""
        need = goal - int(self._weights @ start)
        distance, sizes = self.extreme(need, start) - start, np.abs(self._weights)
        room, need = np.abs(distance), abs(need)
        moves = np.minimum(room, np.floor(room * (need / max(1, int(room @ sizes)))).astype(np.int64))
        can_move = moves < room
        moves += can_move & (np.cumsum(sizes * can_move) <= need - int(moves @ sizes))
        return np.asarray(start + np.sign(distance) * moves)

    def _can_make(self, taps: int, totals: Ints) -> Ints:
        table = self._tables[taps]
        return np.asarray(table.take(totals >> 3, mode="clip") >> (totals & 7) & 1, bool)

    @cached_property
    def _tables(self) -> list[Ints]:
        """For the first 0, 1, 2, ... fine taps, one bit for each sum that they can add. The last byte is empty."""
        sets = [1]
        for size in np.abs(self._weights[self._fine]).tolist():
            sums = sets[-1]
            for bit in range(_DIGITS.bit_length() - 1):
                sums |= sums << (size << bit)
            sets.append(sums)
        return [np.frombuffer(sums.to_bytes(sums.bit_length() // 8 + 2, "little"), np.uint8) for sums in sets]
