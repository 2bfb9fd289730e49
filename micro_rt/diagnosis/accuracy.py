"""A classifier's decisions, scored against labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.errors import InputError
from micro_rt.model.graph import Model, Tensor
from micro_rt.runtime.quantization import dequantize

UNDECIDED = -1
"""The decision for an output that holds NaN, or that names no class."""

_KEEP_VALUES = ("QUANTIZE", "DEQUANTIZE", "RESHAPE", "SQUEEZE")
_GIVE_CLASSES = ("ARG_MAX", "ARG_MIN")


@dataclass(frozen=True)
class Classifier:
    """How one output of a model is turned into one of its ``classes``.

    It has a score per class; or one score, which is class 1 above the ``threshold``; or else the class's number.
    """

    position: int
    tensor: Tensor
    classes: int
    threshold: float | None = None

    @property
    def rule(self) -> str:
        if self.threshold is not None:
            return f"class 1 where output {self.position} is above {self.threshold:g}"
        return f"the {'highest score' if self.tensor.size > 1 else 'class number'} in output {self.position}"

    def best_classes(self, outputs: Sequence[Array]) -> Array:
        """A mask of (vectors, classes). A row marks several classes for a tie, and none if it is undecided."""
        values = outputs[self.position]
        if self.threshold is not None or self.tensor.scales.size > 1:
            reals = dequantize(self.tensor, values)
            values = values if reals is None else reals
        rows = values.reshape(len(values), -1)
        if self.threshold is not None:
            threshold = np.float32(self.threshold)
            return np.hstack([rows <= threshold, rows >= threshold])
        return np.asarray(
            rows == (rows.max(axis=1, keepdims=True) if self.tensor.size > 1 else np.arange(self.classes))
        )


def classifier_of(model: Model, position: int | None, threshold: float | None) -> Classifier:
    """Raises InputError where the model does not say how it decides, and ``position`` or ``threshold`` must."""
    if (position is None and len(model.outputs) != 1) or (position or 0) >= len(model.outputs):
        outputs = ", ".join(f"{at} ({tensor})" for at, tensor in enumerate(model.outputs))
        raise InputError(f"the model has the outputs {outputs}. Choose one for the labels, as in --labels 0=FILE")
    position = position or 0
    tensor = model.outputs[position]
    if tensor.size not in (1, *tensor.shape) or not tensor.size or tensor.dtype.kind == "c":
        raise InputError(f"--labels needs one score per class, and output {position} is {tensor}")
    if tensor.size > 1:
        if threshold is not None:
            raise InputError(f"--threshold is for a single score, and output {position} has {tensor.size}")
        return Classifier(position, tensor, tensor.size)
    operator, operand = _source_of(model, tensor)
    if threshold is None and operator in _GIVE_CLASSES and operand:
        return Classifier(position, tensor, operand.size)
    if threshold is None and operator != "LOGISTIC" and tensor.type != "bool":
        raise InputError(
            f"output {position} is a single value that does not come from LOGISTIC. Give --threshold with the real"
            " value above which it means class 1: 0 for a logit, 0.5 for a probability"
        )
    return Classifier(position, tensor, 2, 0.5 if threshold is None else threshold)


def _source_of(model: Model, tensor: Tensor) -> tuple[str, Tensor | None]:
    """The operator that computes the tensor's values, and its first input."""
    index = tensor.index
    for operator in reversed(model.main.operators):
        if index in operator.outputs and operator.inputs:
            index = operator.inputs[0]
            if operator.name not in _KEEP_VALUES:
                return operator.name, model.main.tensors[index]
    return "", None


@dataclass(frozen=True)
class Score:
    """The decisions of one target. Of classes that tie, the first is chosen, as a loop with ``>`` and argmax do.

    ``tied`` marks the vectors with a tie, and ``attainable`` those whose label is among the best classes.
    """

    classifier: Classifier
    names: Sequence[str]
    labels: Ints
    decisions: Ints
    tied: Array
    attainable: Array

    @property
    def is_right(self) -> Array:
        return np.asarray(self.decisions == self.labels)

    @property
    def accuracy(self) -> float:
        return float(self.is_right.mean())

    @property
    def bounds(self) -> tuple[float, float]:
        """The accuracy if every tie were decided against the label, and for it."""
        return float((self.is_right & ~self.tied).mean()), float(self.attainable.mean())

    @property
    def confusions(self) -> Counter[tuple[int, int]]:
        """The number of vectors for each label and decision."""
        return Counter(zip(self.labels.tolist(), self.decisions.tolist(), strict=True))

    def name(self, number: int) -> str:
        return "none" if number == UNDECIDED else self.names[number] if self.names else str(number)


@dataclass(frozen=True)
class LabelledSet:
    """The labels of the user's vectors, for one classifier. ``names`` are its classes', or empty."""

    classifier: Classifier
    names: Sequence[str]
    labels: Ints

    def score(self, outputs: Sequence[Array]) -> Score:
        best = self.classifier.best_classes(outputs)
        decisions = np.where(best.any(axis=1), best.argmax(axis=1), UNDECIDED)
        attainable = best[np.arange(len(best)), self.labels]
        return Score(self.classifier, self.names, self.labels, decisions, best.sum(axis=1) > 1, attainable)
