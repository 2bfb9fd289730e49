"""Which vector each record of a series shows: the one that the log names, or else the next in order."""

from collections.abc import Sequence

from micro_rt.errors import InputError
from micro_rt.readers.dumps.records import VectorNumber


class Numbering:
    """The numbers of one series of records, for a run of ``vectors``. A firmware may go through them many times."""

    def __init__(self, vectors: int) -> None:
        self.taken = 0
        self._vectors = vectors
        self._lowest: VectorNumber | None = None
        self._highest: VectorNumber | None = None
        self._began_unnamed = False

    def take(self, named: VectorNumber | None, line: int, count: int = 1) -> Sequence[int]:
        """The numbers of the ``count`` inferences in the next record, before the `shift`."""
        position, self.taken = self.taken, self.taken + count
        if named and named.line < line and (named.is_counter or self._is_afterword(named, position)):
            named = None
        if named is None:
            self._began_unnamed |= position == 0
            first = position % self._vectors
            return (first,) if count == 1 else [each % self._vectors for each in range(first, first + count)]
        if self._lowest is None or named.number < self._lowest.number:
            self._lowest = named
        if self._highest is None or named.number > self._highest.number:
            self._highest = named
        return (named.number % self._vectors,)

    @property
    def is_named(self) -> bool:
        """Whether the log says which vectors these are. A count of inferences does not."""
        return bool(self._highest and not self._highest.is_counter)

    def shift(self, *, may_count_from_one: bool) -> int:
        """The number that the log gives to vector 0."""
        if not (self._lowest and self._highest):
            return 0
        lowest, highest = self._lowest.number, self._highest.number
        if self._highest.is_counter:
            return lowest if lowest == 1 or highest >= self._vectors else 0
        if may_count_from_one and (lowest, highest) == (1, self._vectors):
            return 1
        if highest >= self._vectors:
            raise InputError(
                f"line {self._highest.line}: there is no vector {highest}: they are 0 to {self._vectors - 1}."
                " If the log numbers them otherwise, choose one with --occurrence N and --vector K"
            )
        return 0

    def assumptions(self, shift: int) -> list[str]:
        """What a reader of a mismatch should know of the pairing."""
        if shift:
            return [f"The log's number {shift} was taken for vector 0."]
        if self._lowest and self._lowest.number == 1:
            return ["The log's numbers begin at 1, and were taken for those of the vectors, which begin at 0."]
        if self._lowest is None and self.taken > 1:
            again = ", and from the first again after the last" * (self.taken > self._vectors)
            return [
                f"The log names no vectors, so its {self.taken:,} records were paired with them in order{again}."
                " If all are of one vector, give --vector K."
            ]
        return []

    def _is_afterword(self, named: VectorNumber, position: int) -> bool:
        """Whether the line that names the vector belongs to the record before, as "vector 0 done" would."""
        return self._began_unnamed and (position - named.number) % self._vectors in (0, 1)
