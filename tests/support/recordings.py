"""The model runs that ``golden/`` holds, as recorded from the real runtimes."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import micro_rt
from tests.support.paths import GOLDEN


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
        with np.load(self.folder / f"{self.name}.npz") as arrays:
            count = sum(key.rpartition("/")[0] == prefix for key in arrays)
            return [arrays[f"{prefix}/{position}"] for position in range(count)]

    def __str__(self):
        return f"{self.folder.name}/{self.name}"


RECORDINGS = {
    f"{index.parent.name}/{name}": Recorded(index.parent, name, case["model"], case["expect"], case.get("faults", {}))
    for index in sorted(GOLDEN.glob("*/index.json"))
    for name, case in json.loads(index.read_text(encoding="utf-8")).items()
}
