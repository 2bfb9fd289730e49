"""What a board has shown of one vector: the values of tensors, or their checksums."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bundles.layers import Place, crc32, places_of
from micro_rt.errors import InputError
from micro_rt.model.graph import Model
from micro_rt.readers.dumps import Dump
from micro_rt.readers.dumps.checksums import ChecksumLine


@dataclass(frozen=True)
class Evidence:
    """One tensor, as a dump of its values or as their CRC-32."""

    place: Place
    seen: Dump | int

    def agrees_with(self, values: Array) -> bool:
        """Any NaN equals any NaN. A checksum can allow only for the two that processors make."""
        if isinstance(self.seen, Dump):
            return not self.seen.differs_from(values).any()
        variants = [values]
        if values.dtype.kind == "f" and (is_nan := np.isnan(values)).any():
            variants += [np.where(is_nan, values.dtype.type(nan), values) for nan in (np.nan, -np.nan)]
        return any(crc32(self.place.tensor, each) == self.seen for each in variants)


def checksums_by_vector(
    model: Model, lines: Sequence[ChecksumLine], vector: int, occurrence: int | None, name: str
) -> dict[int, list[Evidence]]:
    """The checksums in the log ``name``. Lines that name no vector belong to ``vector``."""
    places = places_of(model)
    found: dict[tuple[int, Place], list[int]] = {}
    turns: dict[tuple[Place, ...], int] = {}
    for line in lines:
        candidates = _places_named(model, places, line)
        if not candidates:
            said = " ".join(word if at is None else f"{word} {at}" for word, at in line.names.items())
            raise InputError(f"{name}, line {line.line}: the model has no {said}. Is this the log of another model?")
        turn = turns[candidates] = turns.get(candidates, -1) + 1
        number = line.names.get("vector")
        if not line.is_cut:
            key = vector if number is None else number, candidates[turn % len(candidates)]
            found.setdefault(key, []).append(line.crc)
    evidence: dict[int, list[Evidence]] = {}
    for (number, place), checksums in found.items():
        chosen = _chosen(checksums, occurrence, f"{name}: {place}")
        evidence.setdefault(number, []).append(Evidence(place, chosen))
    return evidence


def require_outputs(model: Model, observed: Mapping[int, Sequence[Evidence]]) -> None:
    """Checksums that agree as far as they go are no match if they stop before an output."""
    places = places_of(model)
    for vector, evidence in observed.items():
        seen = {each.place for each in evidence}
        if missing := [each for each in places if each.tensor in model.outputs and each not in seen]:
            raise InputError(
                f"the log has {len(seen)} of the {len(places)} tensors of vector {vector}. They are right, but it lacks"
                f" the output of {missing[0]}: it is cut short. To check one tensor alone, give --layer N"
            )


def _places_named(model: Model, places: Sequence[Place], line: ChecksumLine) -> tuple[Place, ...]:
    """Lines that fit several tensors, as a bare ``Output CRC32`` does, go through them in the model's order."""
    names, fitting = line.names, list(places)
    if "layer" in names:
        fitting = [each for each in fitting if each.operator and each.number == names["layer"]]
    elif kind := next((word for word in ("output", "input") if word in names), None):
        by_tensor = {each.tensor: each for each in places}
        tensors, at = model.outputs if kind == "output" else model.inputs, names[kind]
        fitting = [by_tensor[each] for each in (tensors if at is None else tensors[at : at + 1]) if each in by_tensor]
    return tuple(each for each in fitting if names.get("tensor") in (None, each.tensor.index))


def _chosen(checksums: Sequence[int], occurrence: int | None, what: str) -> int:
    if occurrence is None and len(set(checksums)) > 1:
        raise InputError(
            f"{what} has {len(checksums)} checksums, which differ."
            " Choose an inference with --occurrence N (0 is the first, -1 the last)"
        )
    if not -len(checksums) <= (occurrence or 0) < len(checksums):
        raise InputError(f"{what} has {len(checksums)} checksums, so --occurrence {occurrence} is out of range")
    return checksums[occurrence or 0]
