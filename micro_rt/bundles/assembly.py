"""Assemble a golden bundle: a model, its vectors for one target, and the C that replays them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from micro_kernels.primitives.arrays import Floats
from micro_rt import limits
from micro_rt.bundles import manifest
from micro_rt.bundles.agent import export_agent
from micro_rt.bundles.archive import archive_bytes, numbered
from micro_rt.bundles.bundle import VECTORS
from micro_rt.bundles.c_export import DEFAULT_PREFIX, c_outputs, export_selftest
from micro_rt.bundles.firmware import export_cmake, export_glue, export_unity_test
from micro_rt.bundles.folder import replace_bundle
from micro_rt.bundles.kernel_header import export_kernel_header
from micro_rt.bundles.layers import export_layers
from micro_rt.bundles.reals import export_reals
from micro_rt.errors import InputError
from micro_rt.runtime.program import Program
from micro_rt.runtime.records import hazard_records, target_record, tensor_record
from micro_rt.stimuli.vector_set import VectorSet


@dataclass(frozen=True)
class Draft:
    """A bundle before it is written: the manifest's entries, and every other file by name."""

    entries: dict[str, object]
    files: dict[str, bytes]

    def write(self, folder: Path) -> Mapping[str, bytes]:
        """Write the bundle atomically, and return its files."""
        files = {**self.files, manifest.NAME: manifest.render_manifest(self.entries, self.files)}
        for name, data in files.items():
            limits.FILE_BYTES.enforce(len(data), name, InputError)
        replace_bundle(folder, files)
        return files


def draft_bundle(
    program: Program,
    vectors: VectorSet,
    seed: int,
    prefix: str = DEFAULT_PREFIX,
    *,
    layers: bool = False,
    glue: bool = False,
    unity: bool = False,
    serve: bool = False,
    reals: Mapping[int, Floats] | None = None,
    cut_from: Mapping[str, object] | None = None,
    extra_entries: Mapping[str, object] | None = None,
) -> Draft:
    """``layers``, ``glue``, ``unity`` and ``serve`` are the flags of ``golden``. ``extra_entries`` join the manifest.

    ``reals`` are the values that the first vectors of some inputs were quantized from, by position.
    ``cut_from`` is the record of the layer that the model was cut from. With it, the KernelData is exported as C.
    """
    model = program.model
    model_file = f"model.{model.format}"
    entries = {
        "model": model_file,
        "model_sha256": manifest.checksum(model.source),
        **target_record(program.basis),
        "seed": seed,
        "count": len(vectors),
        "sequence": program.keeps_state,
        "prefix": prefix,
        "inputs": [tensor_record(tensor) for tensor in model.inputs],
        "outputs": [tensor_record(tensor) for tensor in model.outputs],
        "hazards": hazard_records(vectors.findings),
        "origins": list(vectors.origins),
        **(extra_entries or {}),
    }
    if vectors.max_flash is not None:
        entries |= {"max_flash": vectors.max_flash, "recipes": [list(map(list, each)) for each in vectors.recipes]}
    real_counts, real_arrays = export_reals(model, reals or {})
    entries |= real_counts
    arrays = numbered("input", vectors.inputs) | numbered("output", vectors.outputs) | real_arrays
    files = {model_file: model.source, **export_selftest(program, vectors, seed, prefix, layers=layers)}
    if layers:
        entries["layers"], layer_arrays, layer_files = export_layers(program, vectors, prefix)
        arrays |= layer_arrays
        files |= layer_files
    if glue:
        files |= export_glue(program, prefix, prints_layers=layers and not vectors.recipes)
    if unity:
        files |= export_unity_test(c_outputs(model, vectors), prefix)
    if serve:
        files |= export_agent(program, prefix)
    if cut_from is not None:
        entries["cut_from"] = cut_from
        files |= export_kernel_header(program, f"layer {cut_from.get('layer')} ({program.steps[0].node.name})", prefix)
    files |= export_cmake(program, files, prefix)
    return Draft(entries, {VECTORS: archive_bytes(arrays), **files})
