"""The records of a dump as the values of tensors: which series show which tensor, and what to say of the others."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from micro_rt.bundles.layers import Place, places_of
from micro_rt.diagnosis.evidence import ShownValues
from micro_rt.diagnosis.pairing import Pairer
from micro_rt.diagnosis.tensor_names import TensorNames
from micro_rt.errors import InputError
from micro_rt.files.text import listed
from micro_rt.model.graph import Model
from micro_rt.readers.dumps import choice
from micro_rt.readers.dumps.labels import VECTOR_NAME, LabelRole, NumberKind
from micro_rt.readers.dumps.records import NAMED_VALUES, Record, Request, VectorNumber
from micro_rt.readers.dumps.series import Series, keep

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

    def includes(self, vector: VectorNumber | None) -> bool:
        return not vector or vector.is_counter or self.vector in (None, vector.number)


class PrintedValues:
    """A collection of one dump's records. It must show the ``wanted`` tensors, and may show others.

    ``unnamed`` is the request for the records that name no tensor. ``damage`` and ``unread`` are as in `Evidence`.
    """

    def __init__(
        self,
        model: Model,
        vectors: int,
        selection: Selection,
        wanted: Sequence[Place],
        pairer: Pairer,
        *,
        only_these: bool,
    ) -> None:
        self._model, self._vectors, self._selection, self._wanted = model, vectors, selection, wanted
        self._pairer, self._only_these = pairer, only_these
        outputs = [each for each in wanted if [*model.outputs] == [each.tensor]]
        self._default = wanted[0] if len(wanted) == 1 else next(iter(outputs), None)
        self._requests = {place: self._request(place) for place in places_of(model)}
        self._series: dict[Hashable, Series] = {}
        self._occurrences: dict[Hashable, list[Record]] = {}
        self.names = TensorNames(model, self._default)
        self.unnamed = self._requests[self._default or wanted[0]]
        self.damage: list[str] = []
        self.unread: list[str] = []

    def named_request(self, label: str, size: int) -> Request | None:
        """The user's ``--label`` overrules the names in the log."""
        place = None if self._default and self._selection.label else self.names.place_of_values(label, size)
        return self._requests[place] if place else None

    def add(self, record: Record) -> None:
        flags, request = self._selection, record.named or self.unnamed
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
            and not flags.includes(record.vector)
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

    def examples(self) -> list[Record]:
        return [each for series in self._series.values() for each in series.examples]

    def shown(self, place: Place, *, has_checksums: bool) -> list[ShownValues]:
        request, is_wanted = self._requests[place], place in self._wanted
        owners = {id(example): series for series in self._series.values() for example in series.examples}
        examples = self.examples()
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
                self._report(self.damage, reason + self._other_layers(misfit, place), is_fatal=not fitting)
            elif is_wanted or place.operator:
                self.unread.append(reason)
                fitting = [each for each in fitting if not is_wanted or each is not owners[id(misfit)]]
        if is_wanted:
            self.unread += (choice.size_mismatch(each, request) for each in choice.fragments(pool, chosen, request))
        return self._gathered(place, fitting)

    def _request(self, place: Place) -> Request:
        tensor, flags, inputs = place.tensor, self._selection, self._model.inputs
        scale = float(tensor.scale) if tensor.scales.size == 1 and tensor.scale > 0 else None
        return Request(
            tensor.dtype, tensor.size, scale, tensor.zero_point, flags.label, flags.occurrence, flags.offset,
            flags.notation, flags.partial, is_for_verdict=True, input_size=sum(each.size for each in inputs),
            vectors=self._vectors,
        )  # fmt: skip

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
                self._report(self.damage, reason, is_fatal=not found)
        if native or not (is_needed or place.operator):
            others = [example for example, _ in found if example.name not in native]
            self.unread += (f"{each} holds reals that no code of {place} gives" for each in others if place.operator)
            found = [pair for pair in found if pair[0].name in native]
        for (one, first), (other, second) in combinations(found, 2):
            if one.name != other.name and first.contradicts(second):
                raise InputError(f"{one} and {other} both fit {place}, and differ. Choose one with --label TEXT")
        return [shown for _, shown in found]

    def _other_layers(self, record: Record, place: Place) -> str:
        """A hint for a dump that has the size of an inner tensor."""
        size = choice.size_of(record, self._requests[place])
        layers = [each.number for each in self._requests if each.operator and each.tensor.size == size]
        is_hint = layers and size != place.tensor.size and not self._only_these
        return f". If it shows a layer, give --layer N: that size fits {listed(layers, 12)}" if is_hint else ""

    @staticmethod
    def _report(reasons: list[str], reason: str, *, is_fatal: bool) -> None:
        if is_fatal:
            raise InputError(reason)
        reasons.append(reason)
