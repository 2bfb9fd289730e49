"""Read a golden bundle from its folder, and verify its checksums."""

from dataclasses import dataclass
from pathlib import Path

from micro_rt import limits
from micro_rt.bundles import manifest
from micro_rt.bundles.archive import Archive
from micro_rt.errors import InputError
from micro_rt.model.graph import Model
from micro_rt.model.reader import load
from micro_rt.stimuli.vector_set import VectorSet

VECTORS = "vectors.npz"


@dataclass(frozen=True)
class Bundle:
    """A bundle whose checksums hold. ``target`` is a name; ``manifest`` and ``archive`` give access to the rest."""

    model: Model
    target: str
    vectors: VectorSet
    manifest: manifest.Manifest
    archive: Archive

    def belongs_to(self, model: Model) -> bool:
        """Whether that is its model, byte for byte. An array in C or in a firmware may be padded with zeros."""
        return model.source.rstrip(b"\0") == self.model.source.rstrip(b"\0")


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
    return Bundle(model, described.target, vectors, described, archive)
