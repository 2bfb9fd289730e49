"""Targets, tensors, hazards and errors as plain data, the same in a manifest and in a command's JSON."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from micro_rt.errors import StatusError
from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.runtime.hazard_messages import by_hazard
from micro_rt.targets.recorded import Basis
from micro_rt.targets.verdict import Finding


def target_record(basis: Basis) -> dict[str, Any]:
    named = {"target": basis.target.name, "upstream": basis.target.runtime.upstream}
    return {**named, "verified": basis.verified, "derived": list(basis.derived)}


def tensor_record(tensor: Tensor) -> dict[str, Any]:
    """``scale`` and ``zero_point`` are None without quantization, and lists if there is one per channel."""
    scales, zero_points = tensor.scales.tolist(), tensor.zero_points.tolist()
    if len(scales) <= 1:
        scales, zero_points = (scales[0], tensor.zero_point) if scales else (None, None)
    described = {"tensor": tensor.index, "name": tensor.name, "type": tensor.type, "shape": list(tensor.shape)}
    return {**described, "scale": scales, "zero_point": zero_points}


def layer_record(node: Node) -> dict[str, Any]:
    return {"subgraph": node.subgraph_index, "layer": node.operator.index, "operator": node.operator.name}


def hazard_records(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    return [
        {
            "id": hazard.id,
            "name": hazard.name,
            "layers": [layer_record(finding.node) for finding in group],
            "condition": hazard.condition,
            "effect": hazard.effect,
            "advice": hazard.advice,
        }
        for hazard, group in by_hazard(findings).items()
    ]


def error_record(error: BaseException) -> dict[str, Any]:
    status = {"status": error.status.name} if isinstance(error, StatusError) else {}
    return {"kind": type(error).__name__, "message": str(error), **status}


def to_json(record: object, indent: int | None = None) -> str:
    """Strict JSON in ASCII. Having no literal for them, it holds ``"NaN"``, ``"Infinity"`` and ``"-Infinity"``."""
    return json.dumps(_plain(record), allow_nan=False, indent=indent)


def json_pieces(value: object) -> Iterator[str]:
    """As `to_json`, without ever holding all of it. An iterator of arrays stands for the list of all their rows."""
    if isinstance(value, Mapping):
        yield from _enclosed("{", (chain([to_json(str(key)), ": "], json_pieces(value[key])) for key in value), "}")
    elif isinstance(value, list) and value and isinstance(value[0], Mapping):
        yield from _enclosed("[", map(json_pieces, value), "]")
    elif isinstance(value, Iterator):
        yield from _enclosed("[", ([to_json(rows)[1:-1]] for rows in value), "]")
    else:
        yield to_json(value)


def _enclosed(opening: str, items: Iterable[Iterable[str]], closing: str) -> Iterator[str]:
    yield opening
    for position, item in enumerate(items):
        yield ", " * bool(position)
        yield from item
    yield closing


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        is_plain = value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all())
        return value.tolist() if is_plain else _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, complex):
        return _plain([value.real, value.imag])
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value
