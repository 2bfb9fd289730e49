"""Which vector each record of a series shows: the one that the log names, or else the next in order."""

from collections.abc import Sequence

from micro_rt.errors import InputError
from micro_rt.readers.dumps.labels import NumberKind
from micro_rt.readers.dumps.records import VectorNumber


class Numbering:
    """The numbers of one series of records, for a run of ``vectors``. A firmware may go through them many times."""

    def __init__(self, vectors: int) -> None:
        self.taken = 0
        self._vectors = vectors
        self._lowest: VectorNumber | None = None
        self._highest: VectorNumber | None = None
        self._began_unnamed = False
        self._last_mark, self._next_mark = -1, 0

    def take(self, named: VectorNumber | None, line: int, count: int = 1) -> Sequence[int]:
        """The numbers of the ``count`` inferences in the next record, before the `shift`."""
        position, self.taken = self.taken, self.taken + count
        if named and named.line < line and (named.is_counter or self._is_afterword(named, position)):
            named = None
        if named is None:
            self._began_unnamed |= position == 0
            return self._from(position, count)
        if named.kind is not NumberKind.MARK:
            self._note(named)
            return (named.number % self._vectors,)
        is_count = self._last_mark != named.number <= self._vectors
        first = named.number if is_count else self._next_mark  # a time or a core's number tells nothing
        self._last_mark, self._next_mark = named.number, first + count
        self._note(named if is_count else VectorNumber(first, named.kind, named.line))
        if count > 1:
            self._note(named._replace(number=first + count - 1))
        return self._from(first, count)

    @property
    def kind(self) -> NumberKind | None:
        """Of the log's numbers, if it has any."""
        return self._highest.kind if self._highest else None

    def shift(self) -> int:
        """The number that the log gives to vector 0."""
        if not (self._lowest and self._highest):
            return 0
        lowest, highest = self._lowest.number, self._highest.number
        if self._highest.kind is NumberKind.COUNTER:
            return lowest if lowest == 1 or highest >= self._vectors else 0
        if self._highest.kind is NumberKind.MARK:
            return int(lowest > 0 and highest >= self._vectors)
        if (lowest, highest) == (1, self._vectors) and (self.taken > 1 or self.kind is NumberKind.CASE):
            return 1
        if highest >= self._vectors:
            raise InputError(
                f"line {self._highest.line}: there is no vector {highest}: they are 0 to {self._vectors - 1}."
                " If the log numbers them otherwise, choose one with --occurrence N and --vector K"
            )
        return 0

    @property
    def may_count_from_one(self) -> bool:
        """Whether the numbers were taken as they are, though "Test 1" may be what the log calls vector 0."""
        begins_at_one = bool(self._lowest and self._lowest.number == 1)
        return begins_at_one and self.kind is not NumberKind.VECTOR and not self.shift()

    @property
    def may_repeat_one_vector(self) -> bool:
        """Whether the records may come from a loop over one input. As many as there are vectors are rather a run."""
        return self.kind not in (NumberKind.VECTOR, NumberKind.CASE) and self.taken not in (1, self._vectors)

    def assumptions(self) -> list[str]:
        """What a reader of a mismatch should know of the pairing."""
        if shift := self.shift():
            return [f"The log's number {shift} was taken for vector 0."]
        if self._lowest and self._lowest.number == 1:
            return ["The log's numbers begin at 1, and were taken for those of the vectors, which begin at 0."]
        if self._lowest and self._lowest.number and self._lowest.is_counter:
            return [f"The log's number {self._lowest.number} was taken for the vector's. If not, give --vector K."]
        if self._lowest is None and self.taken > 1:
            again = ", and from the first again after the last" * (self.taken > self._vectors)
            return [
                f"The log names no vectors, so its {self.taken:,} records were paired with them in order{again}."
                " If all are of one vector, give --vector K."
            ]
        return []

    def _from(self, first: int, count: int) -> Sequence[int]:
        if count == 1:
            return (first % self._vectors,)
        return [each % self._vectors for each in range(first, first + count)]

    def _note(self, named: VectorNumber) -> None:
        if self._lowest is None or named.number < self._lowest.number:
            self._lowest = named
        if self._highest is None or named.number > self._highest.number:
            self._highest = named

    def _is_afterword(self, named: VectorNumber, position: int) -> bool:
        """Whether the line that names the vector belongs to the record before, as "vector 0 done" would."""
        return self._began_unnamed and (position - named.number) % self._vectors in (0, 1)
