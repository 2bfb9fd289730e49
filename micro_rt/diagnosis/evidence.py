"""All that a board has shown of a run, however it came to us: values of tensors, checksums, and what went wrong."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import is_masked
from micro_rt.bundles.layers import Place, crc32
from micro_rt.readers.dumps import Dump

Mask = NDArray[np.bool_]
Numbers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class ShownValues:
    """A tensor's values: one flat row of ``dump`` for each of ``vectors``, which ascend and may repeat.

    Coarsely printed values stand for all from ``dump.low`` to ``dump.high``. Rows may hold only the first values.
    """

    place: Place
    vectors: Numbers
    dump: Dump

    @property
    def width(self) -> int:
        return int(self.dump.values.shape[1])

    @property
    def is_partial(self) -> bool:
        return self.width < self.place.tensor.size

    @property
    def is_foreign(self) -> bool:
        """Whether the board printed numbers that the tensor cannot hold. They are kept as float32."""
        return self.dump.values.dtype != self.place.tensor.dtype

    def differing(self, candidate: Array) -> Mask:
        """The shown elements that rule out ``candidate``, which has the whole tensor for each row."""
        shown = candidate.reshape(len(self.vectors), -1)[:, : self.width]
        return self.dump.differs_from(shown).reshape(shown.shape)

    def agrees_with(self, candidate: Array) -> Mask:
        """For each row, whether a board that computed ``candidate`` would have shown it."""
        if candidate.dtype != self.dump.values.dtype:
            return np.zeros(len(self.vectors), np.bool_)
        return np.asarray(~self.differing(candidate).any(axis=1))

    def contradicts(self, other: "ShownValues") -> bool:
        """Whether no board can have shown both, as far as their first rows of each vector tell."""
        _, ours, theirs = np.intersect1d(self.vectors, other.vectors, return_indices=True)
        one, two = self.dump.at(ours), other.dump.at(theirs)
        if (one.values.shape, one.values.dtype) != (two.values.shape, two.values.dtype):
            return False
        return bool((one.differs_from(two.values) & two.differs_from(one.values)).any())

    def rows(self, chosen: Mask | Numbers) -> Self:
        return replace(self, vectors=self.vectors[chosen], dump=self.dump.at(chosen))


@dataclass(frozen=True, eq=False)
class ShownChecksums:
    """A tensor's CRC-32 for each of ``vectors``, which ascend and may repeat."""

    place: Place
    vectors: Numbers
    checksums: Numbers

    def agrees_with(self, candidate: Array) -> Mask:
        """As for values. Any NaN equals any NaN, but a checksum can allow only for the two that processors make."""
        if is_masked(candidate):
            return np.ones(len(candidate), np.bool_)  # unwritten elements may give any checksum
        variants = [candidate]
        if candidate.dtype.kind == "f" and (is_nan := np.isnan(candidate)).any():
            variants += [np.where(is_nan, candidate.dtype.type(nan), candidate) for nan in (np.nan, -np.nan)]
        summed = [[crc32(self.place.tensor, each[row, ...]) for row in range(len(each))] for each in variants]
        return np.asarray((np.array(summed, np.int64) == self.checksums).any(axis=0))

    def rows(self, chosen: Mask | Numbers) -> Self:
        return replace(self, vectors=self.vectors[chosen], checksums=self.checksums[chosen])


Shown = ShownValues | ShownChecksums


class Pairing(enum.Enum):
    """Another way to pair a log's records with the vectors. The value is what a reader should then know."""

    FROM_ONE = "The log's number 1 was taken for vector 0. A board that is one vector behind would print the same."
    ONE_VECTOR = (
        "The log's records are all alike, and were taken for one vector. If the board ran others, its output is stuck."
    )

    def renumbered(self, shown: Shown) -> Shown:
        if self is Pairing.FROM_ONE:
            return replace(shown, vectors=shown.vectors - 1)
        return shown.rows(np.array([0]))


@dataclass(frozen=True)
class Evidence:
    """What a board has shown, in the order of execution. A tensor may be there twice, as values and as checksums.

    ``model_checksum`` is the CRC-32 of the model in flash, if the board has told it, and likewise ``arena_used``.
    ``inputs_checksums`` name the vectors of the self-tests that it has run. The rest are sentences:

    - ``failures``, such as a crash, rule out a match;
    - ``failed_tests`` do so if the firmware's test expects what is predicted;
    - ``damage`` to a record rules out a match too, but is no mismatch;
    - ``unread`` records may be the board's, and keep a match from being exact;
    - ``assumptions`` in pairing records with vectors may be the reason for a mismatch;
    - ``doubts`` stand beside any verdict.

    ``open_pairings`` are those that the log allows besides the one that was made.
    """

    shown: tuple[Shown, ...]
    _: KW_ONLY
    model_checksum: int | None = None
    inputs_checksums: frozenset[int] = frozenset()
    arena_used: int | None = None
    failures: tuple[str, ...] = ()
    failed_tests: tuple[str, ...] = ()
    damage: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    open_pairings: frozenset[Pairing] = frozenset()

    @classmethod
    def joined(cls, parts: Sequence["Evidence"], order: Sequence[Place]) -> "Evidence":
        """The evidence of several sources, with its tensors in this ``order``."""
        shown = sorted((each for part in parts for each in part.shown), key=lambda each: order.index(each.place))
        checksums = {part.model_checksum for part in parts if part.model_checksum is not None}
        sentences = {
            kind: tuple(dict.fromkeys(each for part in parts for each in getattr(part, kind)))
            for kind in ("failures", "failed_tests", "damage", "unread", "assumptions", "doubts")
        }
        sentences["damage"] += ("the dumps give different checksums for the model",) * (len(checksums) > 1)
        inputs = frozenset(each for part in parts for each in part.inputs_checksums)
        arena = max((part.arena_used for part in parts if part.arena_used), default=None)
        pairings = frozenset(Pairing).intersection(*(part.open_pairings for part in parts))
        return cls(
            tuple(shown), model_checksum=min(checksums, default=None), inputs_checksums=inputs, arena_used=arena,
            **sentences, open_pairings=pairings,
        )  # fmt: skip

    def paired(self, pairing: Pairing) -> Self:
        return replace(self, shown=tuple(map(pairing.renumbered, self.shown)), assumptions=(pairing.value,))

    @property
    def vectors(self) -> Numbers:
        """Every vector of which something was shown, in order."""
        return np.unique(np.concatenate([np.empty(0, np.int64), *(each.vectors for each in self.shown)]))

    def vectors_of(self, place: Place) -> Numbers:
        return replace(self, shown=tuple(each for each in self.shown if each.place == place)).vectors

    @property
    def places(self) -> list[Place]:
        return list(dict.fromkeys(each.place for each in self.shown))

    def of(self, vectors: Numbers | list[int]) -> Self:
        """What was shown of these vectors alone."""
        kept = (each.rows(np.isin(each.vectors, vectors)) for each in self.shown)
        return replace(self, shown=tuple(each for each in kept if each.vectors.size))

    def comparable_with(self, tensors: Mapping[int, Array]) -> Self:
        """Without the rows that say nothing of a run: values that are all unwritten, and checksums over any such."""
        kept, unread = [], list(self.unread)
        for each in self.shown:
            if is_masked(tensor := tensors[each.place.tensor.index]):
                mask = np.ma.getmaskarray(tensor).reshape(len(tensor), -1)[each.vectors]
                void = mask[:, : each.width].all(axis=1) if isinstance(each, ShownValues) else mask.any(axis=1)
                if void.any():
                    unread.append(
                        f"{each.place} leaves memory unwritten in {void.sum():,} of its {void.size:,} records"
                    )
                kept.append(each.rows(np.asarray(~void)))
            else:
                kept.append(each)
        return replace(self, shown=tuple(each for each in kept if each.vectors.size), unread=tuple(unread))

    def differing_vectors(self, tensors: Mapping[int, Array]) -> Numbers:
        """The vectors that rule out a run, whose ``tensors`` by index have a row for every vector from 0."""
        wrong = (each.vectors[~each.agrees_with(tensors[each.place.tensor.index][each.vectors])] for each in self.shown)
        return np.unique(np.concatenate([np.empty(0, np.int64), *wrong]))
