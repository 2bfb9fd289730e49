"""One dump file as evidence. Each of its entries is used, or is reported as something that could not be."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from micro_rt.bundles.layers import Place, places_of
from micro_rt.diagnosis.evidence import Evidence, Shown, ShownChecksums, ShownValues
from micro_rt.diagnosis.pairing import Pairer
from micro_rt.diagnosis.selftest_log import SelftestLog
from micro_rt.diagnosis.tensor_names import TensorNames
from micro_rt.errors import InputError
from micro_rt.files.text import excerpt, listed
from micro_rt.model.graph import Model
from micro_rt.readers.dumps import choice
from micro_rt.readers.dumps.entries import read_entries
from micro_rt.readers.dumps.labels import VECTOR_NAME, LabelRole, NumberKind
from micro_rt.readers.dumps.messages import Checksum, Message, Trouble
from micro_rt.readers.dumps.records import NAMED_VALUES, Record, Request, VectorNumber
from micro_rt.readers.dumps.sealed_lines import SealedLine
from micro_rt.readers.dumps.series import ChecksumSeries, Series, keep

_MOST_SERIES = 2000
"""Beyond so many different labels, lone numbers and remarks under new ones are not looked at."""
_NOT_THE_BOARDS = (LabelRole.EXPECTED, LabelRole.REMARK)


@dataclass(frozen=True)
class Selection:
    """The flags of ``check`` that say which records of a dump are meant, and how they are written."""

    vector: int | None = None
    label: str | None = None
    occurrence: int | None = None
    offset: int | None = None
    notation: str | None = None
    partial: bool = False


class Transcript:
    """A reader of one dump of a run of ``vectors``. It must show the ``wanted`` tensors, and may show others."""

    def __init__(
        self, model: Model, vectors: int, selection: Selection, wanted: Sequence[Place], *, only_these: bool
    ) -> None:
        self._model, self._vectors, self._selection, self._wanted = model, vectors, selection, wanted
        self._used = wanted if only_these else places_of(model)
        outputs = [each for each in wanted if [*model.outputs] == [each.tensor]]
        self._default = wanted[0] if len(wanted) == 1 else next(iter(outputs), None)
        self._names = TensorNames(model, self._default)
        self._selftest = SelftestLog(self._names)
        self._requests = {place: self._request(place) for place in places_of(model)}
        self._series: dict[Hashable, Series] = {}
        self._checksums: dict[Place, ChecksumSeries] = {}
        self._turns: dict[tuple[Place, ...], int] = {}
        self._occurrences: dict[Hashable, list[Record]] = {}
        self._messages: dict[Trouble, Message] = {}
        self._model_checksums: set[int] = set()
        self._name, self._size = "", 0
        self._damage: list[str] = []
        self._unread: list[str] = []
        self._pairer = Pairer(vectors, selection.vector)

    def read(self, chunks: Iterable[bytes], name: str) -> Evidence:
        """What the runtime itself reports tells more than that values are missing, so it is the error then."""
        self._name = name
        unnamed = self._requests[self._default or self._wanted[0]]
        try:
            for entry in read_entries(self._counted(chunks), name, unnamed, self._named_request):
                if isinstance(entry, Record):
                    self._add_record(entry, unnamed)
                elif isinstance(entry, Checksum):
                    self._add_checksum(entry)
                elif isinstance(entry, SealedLine):
                    self._selftest.add(entry)
                elif entry.trouble is not Trouble.FAILED_TEST or self._is_chosen(entry.vector):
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
            self._damage.append("it gives different checksums for the model")
        evidence = Evidence(
            tuple(shown),
            model_checksum=min(self._model_checksums, default=None),
            failures=self._said(set(Trouble) - {Trouble.FAILED_TEST, Trouble.DAMAGED_LINE})[:1],
            failed_tests=self._said({Trouble.FAILED_TEST}),
            damage=(
                *self._said({Trouble.DAMAGED_LINE}),
                *(f"{name}: {each}" for each in self._pairer.damage + self._damage),
            ),
            unread=tuple(f"{name}: {each}" for each in self._unread),
            assumptions=tuple(dict.fromkeys(self._pairer.assumptions)),
            open_pairings=frozenset(self._pairer.open_pairings),
        )
        if not is_selftest:
            return evidence
        is_all = flags.vector is None and self._used is not self._wanted
        sealed = self._selftest.evidence(name, self._used, flags.vector, is_all=is_all)
        return Evidence.joined([evidence, sealed], list(self._requests))

    def _request(self, place: Place) -> Request:
        tensor, flags, inputs = place.tensor, self._selection, self._model.inputs
        scale = float(tensor.scale) if tensor.scales.size == 1 and tensor.scale > 0 else None
        return Request(
            tensor.dtype, tensor.size, scale, tensor.zero_point, flags.label, flags.occurrence, flags.offset,
            flags.notation, flags.partial, is_for_verdict=True, input_size=sum(each.size for each in inputs),
            vectors=self._vectors,
        )  # fmt: skip

    def _counted(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._size += len(chunk)
            yield chunk

    def _named_request(self, label: str, size: int) -> Request | None:
        """The user's ``--label`` overrules the names in the log."""
        place = None if self._default and self._selection.label else self._names.place_of_values(label, size)
        return self._requests[place] if place else None

    def _is_chosen(self, vector: VectorNumber | None) -> bool:
        return not vector or vector.is_counter or self._selection.vector in (None, vector.number)

    def _add_record(self, record: Record, unnamed: Request) -> None:
        flags, request = self._selection, record.named or unnamed
        rank = 0 if flags.label is None else choice.label_rank(record, flags.label)
        if rank is None:
            return
        if flags.vector is not None and (flags.occurrence is not None or VECTOR_NAME.search(flags.label or "")):
            record = replace(record, vector=None)
        elif (
            flags.vector is not None
            and record.vector
            and record.vector.line == record.line
            and record.vector.kind is NumberKind.VECTOR
            and not self._is_chosen(record.vector)
        ):
            return
        key = record.named, record.name, record.role, record.form == NAMED_VALUES, rank
        if flags.occurrence is not None:
            keep(self._occurrences.setdefault((key, len(record.cells)), []), record, flags.occurrence)
        elif series := self._series.get(key):
            series.add(record)
        elif len(self._series) < _MOST_SERIES or record.role is LabelRole.OUTPUT or len(record.cells) == request.count:
            self._series[key] = Series(request, self._vectors)
            self._series[key].add(record)

    def _add_checksum(self, checksum: Checksum) -> None:
        if not checksum.names:
            self._model_checksums.add(checksum.crc)
            return
        if not (places := self._names.places_called(checksum.names)):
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
        examples = (each for series in self._series.values() for each in series.examples)
        if other := next((each for each in examples if each.role is LabelRole.OUTPUT and len(each.cells) > 1), None):
            self._unread.append(f"{other} is not the self-test's. To check such records alone, give --label TEXT")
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
                shown += self._values(
                    place,
                    has_checksums=any(each.operator or each == place for each in self._checksums if each in self._used),
                )
            except InputError as error:
                errors.append(error)
        if errors and not any(each.place.operator or each.place in self._wanted for each in shown):
            raise errors[0]
        self._damage += map(str, errors)
        if not shown:
            raise InputError(f"it has no values and no checksums of vector {self._selection.vector}")
        return shown

    def _values(self, place: Place, *, has_checksums: bool) -> list[ShownValues]:
        request, is_wanted = self._requests[place], place in self._wanted
        owners = {id(example): series for series in self._series.values() for example in series.examples}
        examples = [each for series in self._series.values() for each in series.examples]
        examples += (
            [
                choice.prepared(each, each.named or request)
                for kept in self._occurrences.values()
                for each in kept
                if each.named in (request, None)
            ]
            if is_wanted
            else []
        )
        own = [each for each in examples if each.named is request and (is_wanted or each.role not in _NOT_THE_BOARDS)]
        pool = own + self._unnamed_for(
            place, examples, is_known=has_checksums or any(choice.fits(each, request) for each in own)
        )
        if not is_wanted:
            chosen = [each for each in own if choice.fits(each, request) or choice.size_of(each, request) > 1]
        elif has_checksums and all(each.role in _NOT_THE_BOARDS for each in pool):
            return []
        else:
            chosen = self._candidates(place, pool)
        if chosen and place.tensor.nbytes < place.tensor.size:
            raise InputError(f"the values of the packed {place.tensor} cannot be read from a dump; give its checksum")
        if chosen and request.occurrence is not None:
            return self._gathered(place, [self._occurrence(chosen, request, request.occurrence)])
        fitting = list(dict.fromkeys(owners[id(each)] for each in chosen if choice.fits(each, request)))
        for misfit in (each for each in chosen if not choice.fits(each, request)):
            reason = choice.size_mismatch(misfit, request)
            if is_wanted and not (has_checksums and misfit.role is None and not misfit.named):
                self._report(self._damage, reason + self._other_layers(misfit, place), is_fatal=not fitting)
            elif is_wanted or place.operator:
                self._unread.append(reason)
                fitting = [each for each in fitting if not is_wanted or each is not owners[id(misfit)]]
        if is_wanted:
            self._unread += (choice.size_mismatch(each, request) for each in choice.fragments(pool, chosen, request))
        return self._gathered(place, fitting)

    def _unnamed_for(self, place: Place, examples: list[Record], *, is_known: bool) -> list[Record]:
        """The records without a name that may show a tensor. If it ``is_known`` otherwise, few of them do."""
        if place != self._default:
            return []
        request, unnamed = self._requests[place], [each for each in examples if each.named is None]
        if not place.operator:
            unnamed = [each for each in unnamed if each.role is not LabelRole.OUTPUT or request.label]
        if not is_known:
            return unnamed
        if place.tensor not in self._model.outputs:
            may_be_output = any(each.size == place.tensor.size for each in self._model.outputs)
            unnamed = [each for each in unnamed if choice.fits(each, request) and not may_be_output]
        lists = [each for each in unnamed if each.role is None and request.count != 1 and choice.fits(each, request)]
        names = {each.name for each in lists}
        outputs = [
            each for each in unnamed if each.role is LabelRole.OUTPUT and (request.count == 1 or len(each.cells) != 1)
        ]
        return outputs + [each for each in unnamed if each.role is None and each.name in names and len(each.cells) != 1]

    def _candidates(self, place: Place, pool: list[Record]) -> list[Record]:
        if not pool and self._selection.vector is not None and not self._series:
            raise InputError(f"it has no values and no checksums of vector {self._selection.vector}")
        if not pool and len(self._wanted) > 1:
            tensors = ", ".join(f"{each.tensor.name!r} {each.tensor}" for each in self._wanted)
            raise InputError(
                f"no record names {place}, tensor {place.tensor.index}. To check {tensors}, give one dump for each, or"
                " one log that calls them 'output 0', 'layer 1' or 'tensor 2', or say which is meant with --output I"
            )
        return choice.candidates_among(pool, self._requests[place])

    def _occurrence(self, candidates: list[Record], request: Request, position: int) -> Series:
        record, copy = choice.occurrence_among(candidates, request, position)
        if not choice.fits(record, request):
            raise InputError(choice.size_mismatch(record, request))
        series = Series(replace(request, offset=request.offset or copy * (request.count or 0) or None), self._vectors)
        if choice.size_of(record, request) > (request.count or 0):
            series.request = replace(request, offset=series.request.offset or 0)
        series.add(replace(record, vector=None if record.vector and record.vector.is_counter else record.vector))
        return series

    def _gathered(self, place: Place, fitting: list[Series]) -> list[ShownValues]:
        """Reals that no code gives are a finding, but not where they stand beside the codes, or before quantizing."""
        found = [
            (series.examples[0], ShownValues(place, *paired))
            for series in fitting
            for rows in series.rows()
            if (paired := self._pairer.paired(rows, series.numbering, place))
        ]
        native = {example.name for example, shown in found if not shown.is_foreign}
        is_needed = place in self._wanted
        for reason in filter(None, (series.unreadable for series in fitting)):
            if is_needed or place.operator:
                self._report(self._damage, reason, is_fatal=not found)
        if native or not (is_needed or place.operator):
            others = [example for example, _ in found if example.name not in native]
            self._unread += (f"{each} holds reals that no code of {place} gives" for each in others if place.operator)
            found = [pair for pair in found if pair[0].name in native]
        for (one, first), (other, second) in combinations(found, 2):
            if one.name != other.name and first.contradicts(second):
                raise InputError(f"{one} and {other} both fit {place}, and differ. Choose one with --label TEXT")
        return [shown for _, shown in found]

    def _other_layers(self, record: Record, place: Place) -> str:
        """A hint for a dump that has the size of an inner tensor."""
        size = choice.size_of(record, self._requests[place])
        layers = [each.number for each in self._requests if each.operator and each.tensor.size == size]
        is_hint = layers and size != place.tensor.size and self._used is not self._wanted
        return f". If it shows a layer, give --layer N: that size fits {listed(layers, 12)}" if is_hint else ""

    @staticmethod
    def _report(reasons: list[str], reason: str, *, is_fatal: bool) -> None:
        if is_fatal:
            raise InputError(reason)
        reasons.append(reason)
