"""What ``--layers`` adds to a bundle: every intermediate tensor, its CRC-32, and C that checks the firmware's."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass

from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.bits import is_masked, with_plain_nans
from micro_rt.bundles.bundle import Bundle
from micro_rt.bundles.c_export import render
from micro_rt.errors import InputError
from micro_rt.model.graph import Model, Tensor
from micro_rt.model.tensor_types import OPAQUE_TYPES, pack
from micro_rt.runtime.batch import execute
from micro_rt.runtime.program import Program
from micro_rt.runtime.records import tensor_record
from micro_rt.stimuli.vector_set import VectorSet

LAYERS_HEADER = "golden_layers.h"
_BYTES_PER_PLACE = 24


@dataclass(frozen=True)
class Place:
    """A tensor that a firmware can print: an output of the layer ``number``, or else the input ``number``."""

    tensor: Tensor
    number: int
    operator: str | None = None
    custom_code: str | None = None

    @property
    def label(self) -> str:
        return f"{'layer' if self.operator else 'input'} {self.number}"

    def __str__(self) -> str:
        return f"{self.label} ({self.custom_code or self.operator})" if self.operator else self.label


def places_of(model: Model) -> list[Place]:
    """The inputs and what the main subgraph's layers write, in that order. Handles hold no numbers to compare."""
    graph = model.main
    places = [Place(tensor, position) for position, tensor in enumerate(model.inputs)]
    places += [
        Place(graph.tensors[at], each.index, each.name, each.custom_code)
        for each in graph.operators
        for at in each.outputs
    ]
    return [each for each in places if each.tensor.size and each.tensor.type not in {"resource", *OPAQUE_TYPES}]


def crc32(tensor: Tensor, values: Array) -> int:
    """zlib's CRC-32 of one vector's bytes on the device, which is also the one that TFLM's benchmark prints."""
    return zlib.crc32(pack(tensor.type, values))


def export_layers(
    program: Program, vectors: VectorSet, prefix: str
) -> tuple[list[dict[str, object]], dict[str, Array], dict[str, bytes]]:
    """The manifest's records, the archive's arrays, and the header.

    A tensor with unwritten elements is in neither of the last two, and its record has no checksums.
    """
    places = places_of(program.model)
    if not places:
        raise InputError("the model has no layers with values, so --layers would add nothing")
    size = len(vectors) * sum(place.tensor.nbytes for place in places)
    limits.FILE_BYTES.enforce(size, f"the layers of {len(vectors):,} vectors", InputError)
    traced = execute(program, vectors.inputs, keep=[place.tensor.index for place in places]).tensors
    checksums, records, arrays = {}, [], {}
    for place in places:
        if not is_masked(values := traced[place.tensor.index]):
            if place.operator or place.tensor.type == "float32":
                values = with_plain_nans(values)
            if place.operator:
                arrays[_key(place)] = values
            checksums[place] = [crc32(place.tensor, values[vector, ...]) for vector in range(len(values))]
        where = {"layer": place.number if place.operator else None, "operator": place.operator}
        records.append({**where, **tensor_record(place.tensor), "crc32": checksums.get(place)})
    by_vector = list(zip(*checksums.values(), strict=True))
    header = render(LAYERS_HEADER, prefix, places=list(checksums), checksums=by_vector)
    return records, arrays, {LAYERS_HEADER: header}


def table_bytes(model: Model, count: int) -> int:
    """The flash that the header's tables take for so many vectors, at most."""
    return len(places_of(model)) * (_BYTES_PER_PLACE + 4 * count)


def stored_layers(bundle: Bundle) -> Mapping[int, Array]:
    """The layers' outputs by tensor index, for all vectors. Empty if the bundle was written without them."""
    if "layers" not in bundle.manifest.entries:
        return {}
    count, left_out = len(bundle.vectors), unwritten_tensors(bundle.manifest.entries)
    return {
        place.tensor.index: bundle.archive.array(_key(place), (count, *place.tensor.shape), place.tensor.dtype)
        for place in places_of(bundle.model)
        if place.operator and place.tensor.index not in left_out
    }


def unwritten_tensors(entries: Mapping[str, object]) -> list[object]:
    """The indexes of the tensors that a manifest lists without checksums."""
    records = listed if isinstance(listed := entries.get("layers"), list) else []
    return [each.get("tensor") for each in records if isinstance(each, dict) and each.get("crc32", ()) is None]


def _key(place: Place) -> str:
    return f"tensor/{place.tensor.index}"
