"""From a board's dump files to evidence: which tensor of which vector each file shows."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace

from micro_rt.bundles.layers import Place, places_of
from micro_rt.diagnosis.one_vector import Evidence, checksums_by_vector
from micro_rt.errors import InputError
from micro_rt.files.reading import read_file
from micro_rt.files.text import decode_text
from micro_rt.model.graph import Model, Tensor
from micro_rt.readers.dumps import Dump, parse_dump
from micro_rt.readers.dumps.checksums import checksum_lines

_EvidenceByVector = dict[int, list[Evidence]]


@dataclass(frozen=True)
class DumpFiles:
    """The board's dumps, not yet read, with the flags of ``check`` that say how to read them."""

    files: tuple[str, ...]
    vector: int | None
    outputs: tuple[int, ...]
    layers: tuple[int, ...]
    tensors: tuple[str, ...]
    label: str | None
    occurrence: int | None
    offset: int | None
    notation: str | None

    def __post_init__(self) -> None:
        given = [each.name for each in fields(self) if getattr(self, each.name) not in (None, ())]
        if given and not self.files:
            raise InputError(f"--{given[0].removesuffix('s')} needs --dump FILE")
        if len(kinds := [each for each in (self.outputs, self.layers, self.tensors) if each]) > 1:
            raise InputError("give only one of --output, --layer and --tensor")
        if kinds and len(kinds[0]) != len(self.files):
            raise InputError(f"name one tensor for each dump, not {len(kinds[0])} for {len(self.files)}")

    def read(self, model: Model) -> _EvidenceByVector:
        """What the files show, by vector."""
        chosen, observed = self._chosen(model), _EvidenceByVector()
        for position, name in enumerate(self.files):
            data = read_file(name)
            place = chosen[position] if chosen else None
            found = self._checksums(model, data, name, place)
            if not any(each == place or each.operator for each in _places(found)):
                shown = [self._values(data, name, place)] if place else self._outputs(model, data, name, position)
                found = {self.vector or 0: [*found.get(self.vector or 0, ()), *shown]}
            elif len(found) == 1:
                self._add_values(found[min(found)], data, name)
            for vector, evidence in found.items():
                observed.setdefault(vector, []).extend(evidence)
        return observed

    @property
    def names_tensors(self) -> bool:
        return bool(self.outputs or self.layers or self.tensors)

    def _checksums(self, model: Model, data: bytes, name: str, place: Place | None) -> _EvidenceByVector:
        """The flags that are about values say that the values are meant."""
        if (self.label, self.offset, self.notation) != (None, None, None):
            return {}
        found = checksums_by_vector(model, checksum_lines(data), self.vector or 0, self.occurrence, name)
        if found and self.vector is not None:
            if self.vector not in found:
                raise InputError(f"{name} has no checksums of vector {self.vector}, only of {sorted(found)}")
            found = {self.vector: found[self.vector]}
        wanted = {at: [each for each in seen if place in (None, each.place)] for at, seen in found.items()}
        return {vector: seen for vector, seen in wanted.items() if seen}

    def _add_values(self, evidence: list[Evidence], data: bytes, name: str) -> None:
        """A log may print the last tensor itself too. Numbers count as that only if they have its checksum."""
        try:
            last = self._values(data, name, evidence[-1].place)
        except InputError:
            return
        if isinstance(last.seen, Dump) and evidence[-1].agrees_with(last.seen.values):
            evidence[-1] = last

    def _outputs(self, model: Model, data: bytes, name: str, position: int) -> list[Evidence]:
        """The output at the file's ``position``, or all outputs from one log that numbers them."""
        if len(self.files) == len(model.outputs):
            try:
                return [self._values(data, name, _output(model, position))]
            except InputError as error:
                raise InputError(f"{error}{_other_layers(model, data, model.outputs[position])}") from None
        labels = [self._label_in(data, at) for at in range(len(model.outputs))]
        if len(self.files) == 1 and self.label is None and all(labels):
            readers = (replace(self, label=label) for label in labels)
            return [each._values(data, name, _output(model, at)) for at, each in enumerate(readers)]
        listed = ", ".join(f"{at}: {each.name!r} {each}" for at, each in enumerate(model.outputs))
        raise InputError(
            f"the number of dumps is {len(self.files)}, but the model's outputs are {listed}. Give one dump for each,"
            " or one log that calls them 'output 0', 'output 1', ..., or say which is meant with --output I"
        )

    def _label_in(self, data: bytes, output: int | None = None) -> str | None:
        """The words with which a log names the chosen vector, or else the ``output``, of that vector if it can."""
        vector = rf"\b(?:vector|test|sample)[ _#]{{0,2}}{self.vector}\b"
        tensor = rf"\bout(?:put)?[ _#\[]?{output}\b"
        patterns = [vector] if output is None else [rf"{vector}[ ,:]{{1,3}}{tensor}", tensor]
        text = decode_text(data)
        return next((found[0] for each in patterns if (found := re.search(each, text, re.IGNORECASE))), None)

    def _values(self, data: bytes, name: str, place: Place) -> Evidence:
        """Of several inferences in a log, the one that it calls by the chosen vector's number is meant."""
        try:
            return self._parsed(data, name, place)
        except InputError:
            if (self.label, self.occurrence) == (None, None) and (label := self._label_in(data)):
                return replace(self, label=label)._parsed(data, name, place)
            raise

    def _parsed(self, data: bytes, name: str, place: Place) -> Evidence:
        tensor = place.tensor
        if tensor.nbytes < tensor.size:
            raise InputError(f"the values of the packed {tensor} cannot be read from a dump; give its checksum")
        is_scaled = tensor.scales.size == 1 and tensor.scale > 0
        dump = parse_dump(
            data, tensor.dtype, tensor.size, float(tensor.scale) if is_scaled else None, tensor.zero_point,
            label=self.label, occurrence=self.occurrence, offset=self.offset, notation=self.notation, name=name,
        )  # fmt: skip
        return Evidence(place, dump)

    def _chosen(self, model: Model) -> list[Place]:
        places, chosen = places_of(model), []
        for position in self.outputs:
            fitting = [each for each in places if each.tensor in model.outputs[position : position + 1]]
            chosen.append(_only(fitting, f"output {position}", f"It has {len(model.outputs)}, counted from 0"))
        for number in self.layers:
            fitting = [each for each in places if each.operator and each.number == number]
            chosen.append(_only(fitting, f"layer {number}", f"It has {len(model.main.operators)}, counted from 0"))
        for word in self.tensors:
            fitting = [each for each in places if str(each.tensor.index) == word]
            fitting = fitting or [each for each in places if each.tensor.name == word]
            chosen.append(_only(fitting, f"tensor {word}", "`micro-rt inspect` lists the inputs and the layers"))
        return chosen


def _output(model: Model, position: int) -> Place:
    fitting = [each for each in places_of(model) if each.tensor is model.outputs[position]]
    return _only(fitting, f"output {position}", "It is empty or constant")


def _other_layers(model: Model, data: bytes, output: Tensor) -> str:
    """A hint for a dump that has the size of an inner tensor."""
    with suppress(InputError):
        size = parse_dump(data, output.dtype).values.size
        layers = [str(each.number) for each in places_of(model) if each.operator and each.tensor.size == size]
        if layers and size != output.size:
            return f". If it shows a layer, give --layer N: that size fits {', '.join(layers)}"
    return ""


def _places(observed: _EvidenceByVector) -> list[Place]:
    return [each.place for evidence in observed.values() for each in evidence]


def _only(places: Sequence[Place], what: str, hint: str) -> Place:
    if not places:
        raise InputError(f"the model computes no values for {what}. {hint}")
    if places[1:]:
        indexes = ", ".join(str(each.tensor.index) for each in places)
        raise InputError(f"{what} stands for the tensors {indexes}. Choose one with --tensor INDEX")
    return places[0]
