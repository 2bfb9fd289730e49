"""From a board's dump files to evidence: which tensors each file is meant to show."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from micro_rt.bundles.layers import Place, places_of
from micro_rt.diagnosis.evidence import Evidence
from micro_rt.diagnosis.printed_values import Selection
from micro_rt.diagnosis.transcript import Transcript
from micro_rt.errors import InputError
from micro_rt.files.reading import read_chunks
from micro_rt.model.graph import Model
from micro_rt.runtime.program import Program


@dataclass(frozen=True)
class DumpFiles:
    """The board's dumps, not yet read, with the flags of ``check`` that say how to read them."""

    files: tuple[str, ...]
    outputs: tuple[int, ...]
    layers: tuple[int, ...]
    tensors: tuple[str, ...]
    selection: Selection

    def __post_init__(self) -> None:
        flags = [(each.name, getattr(owner, each.name)) for owner in (self.selection, self) for each in fields(owner)]
        given = [name for name, value in flags[:-1] if value not in (None, ()) and value is not False]
        if given and not self.files:
            raise InputError(f"--{given[0].removesuffix('s')} needs --dump FILE")
        if len(kinds := [each for each in (self.outputs, self.layers, self.tensors) if each]) > 1:
            raise InputError("give only one of --output, --layer and --tensor")
        if kinds and len(self.files) not in (1, len(kinds[0])):
            raise InputError(f"name one tensor for each dump, not {len(kinds[0])} for {len(self.files)}")

    def read(self, program: Program, vectors: int, progress: Callable[[int], object] = lambda _: None) -> Evidence:
        """All that the files show of a run of so many ``vectors``. ``progress`` is told of the bytes read."""
        if self.selection.vector is not None and self.selection.vector >= vectors:
            raise InputError(f"there is no vector {self.selection.vector}: they are 0 to {vectors - 1}")
        model = program.model
        chosen, parts = self._chosen(model), []
        for name, places in self._places_by_file(model, chosen):
            transcript = Transcript(model, vectors, self.selection, places, only_these=bool(chosen))
            parts.append(transcript.read(_reported(read_chunks(name), progress), name))
        evidence = Evidence.joined(parts, places_of(model))
        lacking = () if chosen else _lacking_outputs(program, evidence)
        return replace(evidence, damage=(*lacking, *evidence.damage))

    def _places_by_file(self, model: Model, chosen: list[Place]) -> list[tuple[str, list[Place]]]:
        outputs = [] if chosen else [_output(model, position) for position in range(len(model.outputs))]
        places = chosen or outputs
        if len(self.files) == 1 or set(self.files) == {"-"}:
            return [(self.files[0], list(dict.fromkeys(places)))]
        if len(self.files) == len(places):
            return [(name, [place]) for name, place in zip(self.files, places, strict=True)]
        return [(name, places) for name in self.files]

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


def _reported(chunks: Iterator[bytes], progress: Callable[[int], object]) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk
        progress(len(chunk))


def _lacking_outputs(program: Program, evidence: Evidence) -> Iterator[str]:
    """Tensors that agree as far as they go are no match if they stop before an output whose layer runs."""
    places, shown = places_of(program.model), np.asarray(evidence.vectors)
    for place in (each for each in places if each.tensor in program.model.outputs):
        reaching = program.vectors_reaching(place.number if place.operator else 0)
        vectors = shown[shown % reaching.step == reaching.start]
        if (lacking := np.setdiff1d(vectors, evidence.vectors_of(place))).size:
            seen = len(evidence.of(lacking[:1]).places)
            yield (
                f"the log has {seen} of the {len(places)} tensors of vector {lacking[0]}, and lacks the output of"
                f" {place}: it is cut short. To check one tensor alone, give --layer N"
            )


def _output(model: Model, position: int) -> Place:
    fitting = [each for each in places_of(model) if each.tensor is model.outputs[position]]
    return _only(fitting, f"output {position}", "It is empty or constant")


def _only(places: Sequence[Place], what: str, hint: str) -> Place:
    if not places:
        raise InputError(f"the model computes no values for {what}. {hint}")
    if places[1:]:
        indexes = ", ".join(str(each.tensor.index) for each in places)
        raise InputError(f"{what} stands for the tensors {indexes}. Choose one with --tensor INDEX")
    return places[0]
