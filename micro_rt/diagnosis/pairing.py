"""From the numbers that a log gives its records to the vectors of the run."""

import numpy as np

from micro_rt.bundles.layers import Place
from micro_rt.diagnosis.evidence import Numbers, Pairing
from micro_rt.errors import InputError
from micro_rt.readers.dumps.labels import NumberKind
from micro_rt.readers.dumps.numbering import Numbering
from micro_rt.readers.dumps.series import Rows
from micro_rt.readers.dumps.values import Dump


class Pairer:
    """A record of what was assumed to pair one log's series with so many ``vectors``, or with the ``chosen`` one."""

    def __init__(self, vectors: int, chosen: int | None) -> None:
        self._vectors, self._chosen = vectors, chosen
        self.assumptions: list[str] = []
        self.damage: list[str] = []
        self.open_pairings = set(Pairing) if chosen is None else set()

    def paired(self, rows: Rows, numbering: Numbering, place: Place) -> tuple[Numbers, Dump] | None:
        """The rows with the numbers of their vectors, if any is of the chosen one."""
        numbers, dump = rows.merged()
        if rows.has_lost_some:
            self.damage.append(f"it has many different records of {place} for one vector")
        is_constant = numbering.kind is not NumberKind.VECTOR and _all_alike(dump)
        if self._chosen is not None and is_constant:
            return np.array([self._chosen]), dump.at(np.array([0]))
        if self._chosen is not None and numbering.kind in (None, NumberKind.COUNTER):
            raise InputError(
                f"it has {numbering.taken:,} records of {place}, which differ. Choose one with --occurrence N"
                " (0 is the first, -1 the last), or leave out --vector to pair them with the vectors in order"
            )
        if not numbering.may_count_from_one:
            self.open_pairings.discard(Pairing.FROM_ONE)
        if not (is_constant and numbering.may_repeat_one_vector):
            self.open_pairings.discard(Pairing.ONE_VECTOR)
        self.assumptions += numbering.assumptions()
        vectors = (numbers - numbering.shift()) % self._vectors
        kept = np.argsort(vectors, kind="stable") if self._chosen is None else np.flatnonzero(vectors == self._chosen)
        return (vectors[kept], dump.at(kept)) if kept.size else None


def _all_alike(dump: Dump) -> bool:
    parts = (
        np.ascontiguousarray(each).view(np.uint8) for each in (dump.values, dump.low, dump.high) if each is not None
    )
    return all((each == each[0]).all() for each in parts)
