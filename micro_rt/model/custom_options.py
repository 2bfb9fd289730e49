"""A custom operator's options, between FlexBuffer bytes and a mapping."""

import struct
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from flatbuffers import flexbuffers

from micro_rt.model.graph import NO_OPTIONS, mutable

_DAMAGED = (struct.error, AssertionError, LookupError, OverflowError, RecursionError, TypeError, ValueError)
_BYTES_PER_VALUE = 64


def decode_options(data: bytes, count_bytes: Callable[[int], None]) -> Mapping[str, Any]:
    """The entries in the file's order, which is by sorted key. Empty if ``data`` is not a FlexBuffer map.

    Values can be shared, so a few bytes can stand for very many. ``count_bytes`` gets the size of each, and may raise.
    """

    def text(raw: bytes) -> str:
        count_bytes(len(raw) + len(data) // 1024)  # the library copies the buffer to find the end of a key
        return raw.decode("utf-8", "replace")

    def value(item: Any) -> Any:
        count_bytes(_BYTES_PER_VALUE)
        if item.IsMap:
            return MappingProxyType(dict(zip(map(value, item.AsMap.Keys), map(value, item.AsMap.Values), strict=True)))
        if item.IsKey or item.IsString:
            return text(item.AsKeyBytes if item.IsKey else item.AsStringBytes)
        if item.IsVector:
            return tuple(map(value, item.AsVector))
        plain = item.Value
        count_bytes(len(plain) if isinstance(plain, list | bytes) else 0)
        return tuple(plain) if isinstance(plain, list) else plain

    try:
        root = flexbuffers.GetRoot(data)
        options: Mapping[str, Any] = value(root) if root.IsMap else NO_OPTIONS
    except _DAMAGED:
        return NO_OPTIONS
    return options


def options_by_position(data: bytes) -> list[int]:
    """The entries of a map or a vector as TFLM's ``FlexbufferWrapper`` reads them: int32, whatever their types are."""
    try:
        entries = flexbuffers.GetRoot(data).AsVector
        width, root = entries.ByteWidth, len(data) - 2 - data[-1]
        first = root - int.from_bytes(data[root:-2], "little")
        places = range(first, min(first + width * len(entries), root), width)
    except _DAMAGED:
        return []
    return [int.from_bytes(data[at : at + min(width, 4)], "little", signed=True) for at in places]


def encode_options(options: Mapping[str, Any]) -> bytes:
    """A FlexBuffer map, or no bytes for no options."""
    return bytes(flexbuffers.Dumps(mutable(options))) if options else b""
