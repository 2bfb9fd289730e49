"""``--dump`` and the flags that say which tensor a file shows and how it is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any

import click

from micro_rt.errors import InputError
from micro_rt.files import read_file
from micro_rt.model.graph import Model
from micro_rt.parity.evidence import Evidence, checksums_by_vector
from micro_rt.vectors.dumps import NOTATIONS, Dump, parse_dump
from micro_rt.vectors.dumps.checksums import checksum_lines
from micro_rt.vectors.layers import Place, places_of

_INDEX = click.IntRange(min=0)
_FLAGS = (
    click.option("--dump", "files", multiple=True, metavar="FILE...", help="A log or a memory dump; - is stdin."),
    click.option("--vector", type=_INDEX, metavar="K", help="The vector that the board ran. Default: 0."),
    click.option("--output", "outputs", type=_INDEX, multiple=True, metavar="I", help="The output that a dump shows."),
    click.option("--layer", "layers", type=_INDEX, multiple=True, metavar="N", help="The layer that a dump shows."),
    click.option("--tensor", "tensors", multiple=True, metavar="INDEX|NAME", help="The tensor that a dump shows."),
    click.option("--label", metavar="TEXT", help="Text in front of the values, where a log holds several tensors."),
    click.option("--occurrence", type=int, metavar="N", help="Which of several inferences, from 0; -1 is the last."),
    click.option("--offset", type=_INDEX, metavar="N", help="The position of the first element in a longer dump."),
    click.option("--notation", type=click.Choice(list(NOTATIONS)), help="How to read digits that have two readings."),
)

_Observed = dict[int, list[Evidence]]


@dataclass(frozen=True)
class DumpFiles:
    """The board's dumps, not yet read."""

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

    def read(self, model: Model) -> _Observed:
        """What the files show, by vector."""
        chosen, observed = self._chosen(model), _Observed()
        for position, name in enumerate(self.files):
            data = read_file(name)
            place = chosen[position] if chosen else None
            found = self._checksums(model, data, name, place)
            if not any(each == place or each.operator for each in _places(found)):
                place = place or self._output(model, position)
                found = {self.vector or 0: [*found.get(self.vector or 0, ()), self._values(data, name, place)]}
            elif len(found) == 1:
                self._add_values(found[min(found)], data, name)
            for vector, observations in found.items():
                observed.setdefault(vector, []).extend(observations)
        return observed

    @property
    def names_tensors(self) -> bool:
        return bool(self.outputs or self.layers or self.tensors)

    def _checksums(self, model: Model, data: bytes, name: str, place: Place | None) -> _Observed:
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

    def _add_values(self, observations: list[Evidence], data: bytes, name: str) -> None:
        """A log may print the last tensor itself too. Numbers count as that only if they have its checksum."""
        try:
            last = self._values(data, name, observations[-1].place)
        except InputError:
            return
        if isinstance(last.seen, Dump) and observations[-1].agrees_with(last.seen.values):
            observations[-1] = last

    def _values(self, data: bytes, name: str, place: Place) -> Evidence:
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

    def _output(self, model: Model, position: int) -> Place:
        if len(self.files) != len(model.outputs):
            listed = ", ".join(f"{at}: {each.name!r} {each}" for at, each in enumerate(model.outputs))
            raise InputError(
                f"the number of dumps is {len(self.files)}, but the model's outputs are {listed}."
                " Give one dump for each, or say which is meant with --output I"
            )
        fitting = [each for each in places_of(model) if each.tensor is model.outputs[position]]
        return _only(fitting, f"output {position}", "It is empty or constant")


def _places(observed: _Observed) -> list[Place]:
    return [each.place for observations in observed.values() for each in observations]


def _only(places: Sequence[Place], what: str, hint: str) -> Place:
    if not places:
        raise InputError(f"the model computes no values for {what}. {hint}")
    if places[1:]:
        indexes = ", ".join(str(each.tensor.index) for each in places)
        raise InputError(f"{what} stands for the tensors {indexes}. Choose one with --tensor INDEX")
    return places[0]


def dump_files(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command the flags, and passes them to it as one argument, ``dumps``."""

    @wraps(command)
    def gathered(**arguments: Any) -> Any:
        dumps = DumpFiles(**{each.name: arguments.pop(each.name) for each in fields(DumpFiles)})
        return command(dumps=dumps, **arguments)

    for flag in reversed(_FLAGS):
        flag(gathered)
    return gathered
