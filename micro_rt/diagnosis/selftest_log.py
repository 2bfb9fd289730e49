"""What a bundle's self-test has printed, as evidence. ``bundles/templates/selftest_log.c.j2`` writes the lines."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from micro_rt.bundles.layers import Place
from micro_rt.diagnosis.evidence import Evidence, Shown, ShownChecksums, ShownValues
from micro_rt.diagnosis.tensor_names import TensorNames
from micro_rt.model.tensor_types import unpack
from micro_rt.readers.dumps import Dump
from micro_rt.readers.dumps.messages import Trouble
from micro_rt.readers.dumps.sealed_lines import SealedLine

_LINE = re.compile(
    r"vector (?P<vector>\d+) (?:(?:layer|input) \d+ )?(?P<kind>tensor|output) (?P<number>\d+) "
    r"(?:at (?P<offset>\d+): (?P<bytes>(?:[0-9A-F]{2})+)|CRC32: 0x(?P<crc>[0-9A-F]{8}) \w+|DIFFERS)"
    r"|selftest of \d+ vectors, inputs 0x(?P<inputs>[0-9A-F]{8})"
    r"|model CRC32: 0x(?P<model>[0-9A-F]{8}) \w+"
    r"|arena used: (?P<arena>\d+) bytes"
    r"|invoke failed with status (?P<status>-?\d+)"
    r"|selftest returned (?P<result>\d) after (?P<lines>\d+) lines"
)


class SelftestLog:
    """A collector of the sealed lines in one log, which may hold any number of runs of the test.

    The last line of a run counts the others, so a lost line is noticed too. Only distinct records are kept.
    """

    def __init__(self, names: TensorNames) -> None:
        self.has_lines = False
        self._names = names
        self._values: dict[Place, set[tuple[int, bytes]]] = defaultdict(set)
        self._checksums: dict[Place, set[tuple[int, int]]] = defaultdict(set)
        self._facts: dict[str, set[int]] = defaultdict(set)
        self._unfinished: tuple[int, Place] | None = None
        self._data = bytearray()
        self._lines_in_run: int | None = None
        self._has_whole_run = False
        self._first: dict[Trouble, str] = {}

    def add(self, entry: SealedLine) -> None:
        self.has_lines, where = True, f"line {entry.line}"
        if not (line := _LINE.fullmatch(entry.text or "")):
            self._first.setdefault(Trouble.DAMAGED_LINE, f"{where}: a line of the self-test is damaged")
            return
        if line["vector"]:
            self._add_tensor(line, where)
        elif line["inputs"]:
            self._lines_in_run, self._unfinished = 0, None
        elif line["status"]:
            self._first.setdefault(Trouble.RUNTIME, f"{where}: {line[0]}. {Trouble.RUNTIME.meaning}")
        elif line["result"]:
            self._end_run(int(line["lines"]), where)
            if line["result"] == "1":
                self._first.setdefault(Trouble.FAILED_TEST, f"{where}: {Trouble.FAILED_TEST.meaning}")
        for fact, base in (("inputs", 16), ("model", 16), ("arena", 10)):
            if line[fact]:
                self._facts[fact].add(int(line[fact], base))
        if self._lines_in_run is not None:
            self._lines_in_run += 1

    def evidence(self, name: str, places: Collection[Place], vector: int | None, *, is_all: bool) -> Evidence:
        """What it shows of these tensors, and of one ``vector`` or all. The test's own verdict is on ``is_all``."""
        said: dict[Trouble, tuple[str, ...]] = {kind: (f"{name}, {text}",) for kind, text in self._first.items()}
        damage = list(said.get(Trouble.DAMAGED_LINE, ()))
        if any(len(self._facts[each]) > 1 for each in ("inputs", "model")):
            damage.insert(0, f"{name} holds the self-tests of several bundles or models. Keep the lines of one")
        if is_all and not self._has_whole_run:
            damage.append(
                f"{name} lacks the first or the last line of the self-test: it is cut short, or the board stopped"
            )
        return Evidence(
            tuple(self._shown(places, vector)),
            model_checksum=min(self._facts["model"], default=None),
            inputs_checksums=frozenset(self._facts["inputs"]),
            arena_used=max(self._facts["arena"], default=None),
            failures=said.get(Trouble.RUNTIME, ()),
            failed_tests=said.get(Trouble.FAILED_TEST, ()) if is_all else (),
            damage=tuple(damage),
        )

    def _end_run(self, printed: int, where: str) -> None:
        """A run whose first line is missing began before the log did."""
        if self._lines_in_run == printed:
            self._has_whole_run = True
        elif self._lines_in_run is not None:
            counts = f"the self-test printed {printed:,} lines before it, but the log has {self._lines_in_run:,}"
            self._first.setdefault(Trouble.DAMAGED_LINE, f"{where}: {counts}")
        self._lines_in_run = None

    def _add_tensor(self, line: re.Match[str], where: str) -> None:
        """An empty or constant output is no place. The model's checksum tells of any other unknown tensor."""
        vector = int(line["vector"])
        for place in self._names.places_called(((line["kind"], int(line["number"])),))[:1]:
            if line["crc"]:
                self._checksums[place].add((vector, int(line["crc"], 16)))
            elif line["bytes"]:
                self._add_bytes(vector, place, int(line["offset"]), bytes.fromhex(line["bytes"]), where)

    def _add_bytes(self, vector: int, place: Place, offset: int, data: bytes, where: str) -> None:
        if offset == 0:
            self._unfinished, self._data = (vector, place), bytearray()
        if offset + len(data) > place.tensor.nbytes:
            self._first.setdefault(Trouble.DAMAGED_LINE, f"{where}: {place} has only {place.tensor.nbytes:,} bytes")
        elif (self._unfinished, len(self._data)) == ((vector, place), offset):
            self._data += data
            if len(self._data) == place.tensor.nbytes:
                self._values[place].add((vector, bytes(self._data)))

    def _shown(self, places: Collection[Place], vector: int | None) -> Iterator[Shown]:
        for place in places:
            tensor = place.tensor
            if rows := sorted(each for each in self._values[place] if vector in (None, each[0])):
                values = np.stack([unpack(tensor.type, np.frombuffer(data, np.uint8), tensor.size) for _, data in rows])
                dump = Dump(values, "self-test", ("the bytes that the self-test printed",))
                yield ShownValues(place, np.array([each for each, _ in rows], np.int64), dump)
            if sums := sorted(each for each in self._checksums[place] if vector in (None, each[0])):
                vectors, checksums = np.array(sums, np.int64).T
                yield ShownChecksums(place, vectors, checksums)
