"""The golden bundle: a model, its vectors for one target, and a self-test in C, in one folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.bundles import manifest
from micro_rt.bundles.archive import Archive, numbered, write_archive
from micro_rt.bundles.c_export import DEFAULT_PREFIX, export_selftest
from micro_rt.bundles.folder import replace_bundle
from micro_rt.errors import InputError
from micro_rt.model.graph import Model
from micro_rt.model.reader import load
from micro_rt.runtime.program import Program
from micro_rt.runtime.records import hazard_records, target_record, tensor_record
from micro_rt.stimuli.vector_set import VectorSet

VECTORS = "vectors.npz"


@dataclass
class Draft:
    """A bundle before it is written. More ``entries`` for the manifest, ``arrays`` and ``files`` may be added."""

    entries: dict[str, object] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)

    def write(self, folder: Path) -> Mapping[str, bytes]:
        """Write the bundle atomically, and return its files."""
        files = {VECTORS: write_archive(self.arrays), **self.files}
        files[manifest.NAME] = manifest.render_manifest(self.entries, files)
        for name, data in files.items():
            limits.FILE_BYTES.enforce(len(data), name, InputError)
        replace_bundle(folder, files)
        return files


def draft_bundle(program: Program, vectors: VectorSet, seed: int, prefix: str = DEFAULT_PREFIX) -> Draft:
    model = program.model
    model_file = f"model.{model.format}"
    entries = {
        "model": model_file,
        "model_sha256": manifest.checksum(model.source),
        **target_record(program.target),
        "seed": seed,
        "count": len(vectors),
        "sequence": program.keeps_state,
        "prefix": prefix,
        "inputs": [tensor_record(tensor) for tensor in model.inputs],
        "outputs": [tensor_record(tensor) for tensor in model.outputs],
        "hazards": hazard_records(vectors.findings),
        "origins": list(vectors.origins),
    }
    arrays = numbered("input", vectors.inputs) | numbered("output", vectors.outputs)
    return Draft(entries, arrays, {model_file: model.source, **export_selftest(program, vectors, seed, prefix)})


@dataclass(frozen=True)
class Bundle:
    """A bundle whose checksums hold. ``target`` is a name; ``manifest`` and ``archive`` give access to the rest."""

    model: Model
    target: str
    vectors: VectorSet
    manifest: manifest.Manifest
    archive: Archive


def read_bundle(folder: Path) -> Bundle:
    described = manifest.read_manifest(folder)
    model_file = described.get("model", str)
    source = described.read(model_file)
    if manifest.checksum(source) != described.get("model_sha256", str):
        raise described.damage(f"its model hash is not that of {model_file}")
    archive = Archive(described.read(VECTORS), str(folder / VECTORS))
    for name in sorted(described.checksums.keys() - {model_file, VECTORS}):
        described.read(name)
    origins = described.origins()
    count = len(origins)
    model = load(source)
    if count > 1 and not model.inputs:
        raise described.damage(f"a model without inputs has one vector, not {count}")
    size = count * sum(tensor.nbytes for tensor in (*model.inputs, *model.outputs))
    limits.FILE_BYTES.enforce(size, f"the vectors of {folder}", InputError)
    inputs, outputs = archive.numbered("input", model.inputs, count), archive.numbered("output", model.outputs, count)
    vectors = VectorSet(inputs, outputs, origins)
    return Bundle(model, described.get("target", str), vectors, described, archive)
