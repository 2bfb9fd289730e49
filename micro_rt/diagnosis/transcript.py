"""One dump file as evidence. Each of its entries is used, or is reported as something that could not be."""

from collections.abc import Iterable, Iterator, Sequence

from micro_rt.bundles.layers import Place, places_of
from micro_rt.diagnosis.evidence import Evidence, Shown, ShownChecksums
from micro_rt.diagnosis.pairing import Pairer
from micro_rt.diagnosis.printed_values import PrintedValues, Selection
from micro_rt.diagnosis.selftest_log import SelftestLog
from micro_rt.errors import InputError
from micro_rt.files.text import excerpt
from micro_rt.model.graph import Model
from micro_rt.readers.dumps import choice
from micro_rt.readers.dumps.entries import read_entries
from micro_rt.readers.dumps.labels import LabelRole
from micro_rt.readers.dumps.messages import Checksum, Message, Trouble
from micro_rt.readers.dumps.records import Record
from micro_rt.readers.dumps.sealed_lines import SealedLine
from micro_rt.readers.dumps.series import ChecksumSeries


class Transcript:
    """A reader of one dump of a run of ``vectors``. It must show the ``wanted`` tensors, and may show others."""

    def __init__(
        self, model: Model, vectors: int, selection: Selection, wanted: Sequence[Place], *, only_these: bool
    ) -> None:
        self._model, self._vectors, self._selection, self._wanted = model, vectors, selection, wanted
        self._used = wanted if only_these else places_of(model)
        self._pairer = Pairer(vectors, selection.vector)
        self._values = PrintedValues(model, vectors, selection, wanted, self._pairer, only_these=only_these)
        self._selftest = SelftestLog(self._values.names)
        self._checksums: dict[Place, ChecksumSeries] = {}
        self._turns: dict[tuple[Place, ...], int] = {}
        self._messages: dict[Trouble, Message] = {}
        self._model_checksums: set[int] = set()
        self._name, self._size = "", 0

    def read(self, chunks: Iterable[bytes], name: str) -> Evidence:
        """What the runtime itself reports tells more than that values are missing, so it is the error then."""
        self._name = name
        unnamed = self._values.unnamed
        try:
            for entry in read_entries(self._counted(chunks), name, unnamed, self._values.named_request):
                if isinstance(entry, Record):
                    self._values.add(entry)
                elif isinstance(entry, Checksum):
                    self._add_checksum(entry)
                elif isinstance(entry, SealedLine):
                    self._selftest.add(entry)
                elif entry.trouble is not Trouble.FAILED_TEST or self._selection.includes(entry.vector):
                    self._messages.setdefault(entry.trouble, entry)
            flags = self._selection
            is_selftest = self._selftest.has_lines and flags.label is None and flags.occurrence is None
            shown = self._beside_selftest() if is_selftest else self._shown()
        except InputError as error:
            if str(error).startswith(f"cannot read {name}"):
                raise
            failures = self._said(set(Trouble) - {Trouble.FAILED_TEST})
            hint = choice.raw_hint(self._size, unnamed, error)
            raise InputError(failures[0] if failures else f"{name}: {error}{hint}") from None
        if len(self._model_checksums) > 1:
            self._values.damage.append("it gives different checksums for the model")
        evidence = Evidence(
            tuple(shown),
            model_checksum=min(self._model_checksums, default=None),
            failures=self._said(set(Trouble) - {Trouble.FAILED_TEST, Trouble.DAMAGED_LINE})[:1],
            failed_tests=self._said({Trouble.FAILED_TEST}),
            damage=(
                *self._said({Trouble.DAMAGED_LINE}),
                *(f"{name}: {each}" for each in self._pairer.damage + self._values.damage),
            ),
            unread=tuple(f"{name}: {each}" for each in self._values.unread),
            assumptions=tuple(dict.fromkeys(self._pairer.assumptions)),
            open_pairings=frozenset(self._pairer.open_pairings),
        )
        if not is_selftest:
            return evidence
        is_all = flags.vector is None and self._used is not self._wanted
        sealed = self._selftest.evidence(name, self._used, flags.vector, is_all=is_all)
        return Evidence.joined([evidence, sealed], places_of(self._model))

    def _counted(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._size += len(chunk)
            yield chunk

    def _add_checksum(self, checksum: Checksum) -> None:
        if not checksum.names:
            self._model_checksums.add(checksum.crc)
            return
        if not (places := self._values.names.places_called(checksum.names)):
            said = " ".join(word if at is None else f"{word} {at}" for word, at in checksum.names)
            raise InputError(f"line {checksum.line}: the model has no {said}. Is this the log of another model?")
        place = places[0]
        if len(places) > 1:
            turn = self._turns[places] = self._turns.get(places, -1) + 1
            place = places[turn % len(places)]
        if place not in self._checksums:
            self._checksums[place] = ChecksumSeries(self._vectors, self._selection.occurrence)
        self._checksums[place].add(checksum)

    def _said(self, troubles: set[Trouble]) -> tuple[str, ...]:
        found = (self._messages[each] for each in Trouble if each in troubles and each in self._messages)
        return tuple(f"{self._name}, line {at.line}: {excerpt(at.text, 100)}. {at.trouble.meaning}" for at in found)

    def _beside_selftest(self) -> list[Shown]:
        """Other values in a self-test's log are mostly the product's own inferences, on inputs that nobody knows."""
        examples = self._values.examples()
        if other := next((each for each in examples if each.role is LabelRole.OUTPUT and len(each.cells) > 1), None):
            self._values.unread.append(
                f"{other} is not the self-test's. To check such records alone, give --label TEXT"
            )
        return self._summed()

    def _summed(self) -> list[Shown]:
        summed: list[Shown] = []
        for place, checksums in self._checksums.items():
            if place in self._used and (paired := self._pairer.paired(checksums.rows(), checksums.numbering, place)):
                summed.append(ShownChecksums(place, paired[0], paired[1].values[:, 0]))
        return summed

    def _shown(self) -> list[Shown]:
        shown, errors = self._summed(), []
        for place in self._used:
            try:
                shown += self._values.shown(
                    place,
                    has_checksums=any(each.operator or each == place for each in self._checksums if each in self._used),
                )
            except InputError as error:
                errors.append(error)
        if errors and not any(each.place.operator or each.place in self._wanted for each in shown):
            raise errors[0]
        self._values.damage += map(str, errors)
        if not shown:
            raise InputError(f"it has no values and no checksums of vector {self._selection.vector}")
        return shown
