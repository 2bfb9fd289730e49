"""The model runs that ``golden/`` holds, as recorded from the real runtimes."""

import io
import json
import zipfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

import micro_rt
from tests.support.paths import GOLDEN


@lru_cache(maxsize=1)
def _members(archive):
    with zipfile.ZipFile(archive) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


@lru_cache(maxsize=16)
def _array_from(data):
    """Most targets of a case have the same outputs, and parsing them takes about as long as computing them."""
    return np.load(io.BytesIO(data))


@dataclass(frozen=True)
class Recorded:
    folder: Path
    name: str
    model_file: str
    verdicts: dict
    faults: dict

    def model(self):
        return micro_rt.load(self.folder / self.model_file)

    def arrays(self, prefix):
        """The inputs for ``"input"``, or the outputs of the target of that name."""
        stored = _members(self.folder / f"{self.name}.npz")
        count = sum(key.rpartition("/")[0] == prefix for key in stored)
        return [_array_from(stored[f"{prefix}/{position}.npy"]).copy() for position in range(count)]

    def __str__(self):
        return f"{self.folder.name}/{self.name}"


RECORDINGS = {
    f"{index.parent.name}/{name}": Recorded(index.parent, name, case["model"], case["expect"], case.get("faults", {}))
    for index in sorted(GOLDEN.glob("*/index.json"))
    for name, case in json.loads(index.read_text(encoding="utf-8")).items()
}
