"""``--labels`` and the flags that say how a model's output decides."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from micro_rt.cli import options, terminal
from micro_rt.cli.input_files import InputFiles
from micro_rt.errors import InputError
from micro_rt.model.graph import Model
from micro_rt.readers.inputs.assignment import files_in

if TYPE_CHECKING:
    from micro_rt.diagnosis.accuracy import LabelledSet


@dataclass(frozen=True)
class LabelFile:
    """The user's labels, not yet read."""

    argument: str | None
    classes: str | None
    threshold: float | None

    def __post_init__(self) -> None:
        if self.argument is None and (self.classes is not None or self.threshold is not None):
            raise InputError("--classes and --threshold go with --labels")
        if not math.isfinite(self.threshold or 0):
            raise InputError(f"--threshold must be finite, not {self.threshold}")

    def read(self, model: Model, inputs: InputFiles, count: int) -> "LabelledSet | None":
        """The labels of the ``count`` vectors in ``inputs``, if there are any. A note says how they were read."""
        if self.argument is None:
            return None
        from micro_rt.diagnosis.accuracy import LabelledSet, classifier_of  # only now, for a quick start
        from micro_rt.readers.inputs.labels import read_class_names, read_labels

        chosen = None if Path(self.argument).exists() else re.fullmatch("([0-9]{1,6})=(.+)", self.argument)
        classifier = classifier_of(model, int(chosen[1]) if chosen else None, self.threshold)
        names = read_class_names(self.classes, classifier.classes) if self.classes else []
        path = chosen[2] if chosen else self.argument
        labels, note = read_labels(path, count, classifier.classes, names, files_in(inputs.arguments))
        terminal.note(note)
        return LabelledSet(classifier, names, labels)

    @property
    def paths(self) -> list[Path]:
        return [Path(each) for each in (self.argument, self.classes) if each]


label_file = options.grouped(
    "labels",
    LabelFile,
    click.option("--labels", "argument", metavar="FILE", help="Each vector's true class: [OUTPUT=]FILE[:KEY]."),
    click.option("--classes", metavar="NAMES", help="The classes in the output's order: a,b,c, or a file of them."),
    click.option("--threshold", type=float, metavar="X", help="The real value above which one score means class 1."),
)
