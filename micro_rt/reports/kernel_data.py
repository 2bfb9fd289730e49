"""Any KernelData struct as plain data, and as text."""

import dataclasses
from collections.abc import Iterator, Mapping
from enum import Enum

import numpy as np

from micro_rt.reports.report import Text

_LONGEST_RECORDED = 4096
_LONGEST_SHOWN = 4


def as_record(value: object) -> object:
    """Structs become mappings. What has a name (a rounding, a function) becomes that, and a huge table its type."""
    if isinstance(name := getattr(value, "name", None), str) and not isinstance(value, np.ndarray):
        return name.lower() if isinstance(value, Enum) else name
    if dataclasses.is_dataclass(value):
        return {each.name: as_record(getattr(value, each.name)) for each in dataclasses.fields(value) if each.repr}
    if isinstance(value, tuple | list):
        items = [as_record(each) for each in value]
        return dict(zip(value._fields, items, strict=True)) if hasattr(value, "_fields") else items
    if isinstance(value, np.ndarray):
        return value if value.size <= _LONGEST_RECORDED else f"{value.dtype}{list(value.shape)}"
    if isinstance(value, range | slice):
        return ":".join("" if each is None else str(each) for each in (value.start, value.stop, value.step))
    if value is None or isinstance(value, str | int | float | np.generic):
        return value
    return getattr(getattr(value, "func", value), "__name__", type(value).__name__)


def as_text(params: object, indent: int) -> Iterator[Text]:
    return (Text(line, indent=indent, hang=2) for line in _lines(as_record(params)))


def _lines(record: object, path: str = "") -> Iterator[str]:
    """One line of ``field=value`` for each struct in a record, after the name of the field that holds it."""
    if isinstance(record, list):
        record = {f"{path}[{position}]": each for position, each in enumerate(record)}
    if not isinstance(record, Mapping):
        record = {"value": record}
    nested = {name: value for name, value in record.items() if _holds_struct(value)}
    if plain := [f"{name}={_text(value)}" for name, value in record.items() if not (name in nested or value is None)]:
        yield f"{path}: {' '.join(plain)}" if path else " ".join(plain)
    for name, value in nested.items():
        yield from _lines(value, f"{path}.{name}" if path and not name.startswith(f"{path}[") else name)


def _holds_struct(value: object) -> bool:
    return isinstance(value, Mapping) or (isinstance(value, list) and any(map(_holds_struct, value)))


def _text(value: object) -> str:
    if isinstance(value, np.ndarray):
        if value.size > _LONGEST_SHOWN:
            return f"[{_text(value.flat[0])},{_text(value.flat[1])},...]({value.size})"
        return _text(list(value.flat) if value.ndim else value[()])
    if isinstance(value, list):
        return f"[{','.join(map(_text, value))}]"
    return f"{value:.9g}" if isinstance(value, float) else str(value)
