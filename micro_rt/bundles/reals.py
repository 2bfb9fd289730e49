"""The real values that a bundle's first inputs were quantized from. Some mistakes cannot be retraced from codes."""

from collections.abc import Mapping

import numpy as np

from micro_kernels.primitives.arrays import Floats
from micro_rt.bundles.archive import Archive
from micro_rt.bundles.bundle import Bundle
from micro_rt.bundles.manifest import Manifest
from micro_rt.model.graph import Model
from micro_rt.runtime.program import Program
from micro_rt.runtime.quantization import dequantize, quantize

_MOST_BYTES = 2**24


def export_reals(model: Model, reals: Mapping[int, Floats]) -> tuple[dict[str, object], dict[str, Floats]]:
    """The manifest's entry, which counts each input's vectors, and the archive's arrays."""
    kept = {at: each for at, each in reals.items() if each.nbytes <= _MOST_BYTES}
    counts = [len(kept.get(at, ())) for at in range(len(model.inputs))]
    arrays = {f"real/{at}": each.reshape(-1, *model.inputs[at].shape) for at, each in sorted(kept.items())}
    return {"reals": counts} if kept else {}, arrays


def stored_reals(described: Manifest, archive: Archive, model: Model) -> dict[int, Floats]:
    """By the input's position."""
    counts = described.get("reals", list) if "reals" in described.entries else [0] * len(model.inputs)
    if len(counts) != len(model.inputs) or not all(type(each) is int and each >= 0 for each in counts):
        raise described.damage("its 'reals' are not a count for each input")
    return {
        at: archive.array(f"real/{at}", (count, *tensor.shape), np.dtype(np.float32))
        for at, (count, tensor) in enumerate(zip(counts, model.inputs, strict=True))
        if count
    }


def reals_behind(bundle: Bundle, program: Program) -> dict[int, Floats]:
    """For all vectors: the stored values if they still give the codes, and then what the other codes stand for."""
    behind = {}
    for at, stored in stored_reals(bundle.manifest, bundle.archive, program.model).items():
        tensor, codes = program.model.inputs[at], bundle.vectors.inputs[at]
        rest = dequantize(tensor, codes[len(stored) :])
        if rest is not None and np.array_equal(quantize(program.target, tensor, stored), codes[: len(stored)]):
            behind[at] = np.concatenate([stored, rest])
    return behind
