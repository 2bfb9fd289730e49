"""What ``--labels`` adds to the reports of ``run`` and ``diff``."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from micro_rt.files.text import counted
from micro_rt.reports.report import Block, Heading, Table, Text

if TYPE_CHECKING:
    from micro_rt.diagnosis.accuracy import Score

_MOST_CLASSES = 16
_MOST_ROWS = 20
_MOST_RECORDED_CLASSES = 2048


def score_blocks(score: "Score") -> Iterator[Block]:
    yield Heading(f"Accuracy: {_share(score)}")
    yield Text(f"The decision is {score.classifier.rule}.", indent=2)
    yield from _caveats(score)
    confusions = score.confusions
    if score.classifier.classes <= _MOST_CLASSES:
        labels = range(score.classifier.classes)
        decisions = [*labels, *{decision for _, decision in confusions if decision not in labels}]
        rows = [[score.name(label), *(confusions[label, decision] for decision in decisions)] for label in labels]
        yield Table(
            ["", *map(score.name, decisions)], rows, "Confusion matrix (a row per label, a column per decision):"
        )
    elif wrong := [(*map(score.name, pair), count) for pair, count in confusions.most_common() if pair[0] != pair[1]]:
        yield Table(["label", "decision", "vectors"], wrong[:_MOST_ROWS], "The most frequent confusions:")


def score_record(score: "Score") -> dict[str, object]:
    classes, decided, matrix = score.classifier.classes, score.decisions >= 0, None
    if classes <= _MOST_RECORDED_CLASSES:
        matrix = np.zeros((classes, classes), np.int64)
        np.add.at(matrix, (score.labels[decided], score.decisions[decided]), 1)
    return {
        "accuracy": score.accuracy,
        "accuracy_bounds": score.bounds,
        "decisions": score.decisions,
        "tied_vectors": np.flatnonzero(score.tied),
        "confusion": matrix,
    }


def flip_blocks(scores: Sequence["Score"], sides: Sequence[str]) -> Iterator[Block]:
    first, second = scores
    yield Heading(f"Accuracy on your {counted(len(first.labels), 'vector')}")
    yield Text(f"The decision is {first.classifier.rule}.", indent=2)
    for score, side in zip(scores, sides, strict=True):
        yield Text(f"{side}: {_share(score)}", indent=2)
        yield from _caveats(score, indent=4)
    flips = _flipped(scores)
    if not flips:
        yield Text("No decision flips.", indent=2)
        return
    lost, gained = (int((one.is_right & ~other.is_right).sum()) for one, other in (scores, scores[::-1]))
    shown = f" (the first {_MOST_ROWS}; --json has all)" * (len(flips) > _MOST_ROWS)
    rows = [
        (vector, first.name(first.labels[vector]), *(_decision(score, vector) for score in (first, second)))
        for vector in flips[:_MOST_ROWS]
    ]
    caption = f"Decisions that flip: {len(flips):,}, of which {lost:,} to wrong and {gained:,} to right{shown}:"
    yield Table(["vector", "label", *sides], rows, caption)


def flip_records(scores: Sequence["Score"]) -> list[dict[str, object]]:
    return [
        {"vector": at, "label": int(scores[0].labels[at]), "decisions": [int(each.decisions[at]) for each in scores]}
        for at in _flipped(scores)
    ]


def _flipped(scores: Sequence["Score"]) -> list[int]:
    return [int(vector) for vector in np.flatnonzero(scores[0].decisions != scores[1].decisions)]


def _decision(score: "Score", vector: int) -> str:
    return score.name(score.decisions[vector]) + " (tie)" * bool(score.tied[vector])


def _share(score: "Score") -> str:
    return f"{score.accuracy:.2%} ({score.is_right.sum():,} of {len(score.labels):,})"


def _caveats(score: "Score", indent: int = 2) -> Iterator[Text]:
    if ties := int(score.tied.sum()):
        low, high = score.bounds
        effect = f"Other rules give {low:.2%} to {high:.2%}." if low < high else "No other rule changes the accuracy."
        yield Text(f"A tie goes to the first class, in {counted(ties, 'vector')}. {effect}", indent, 2)
    if undecided := int((score.decisions < 0).sum()):
        yield Text(f"NaN leaves no decision in {counted(undecided, 'vector')}, which counts as wrong.", indent, 2)
