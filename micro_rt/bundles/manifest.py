"""``manifest.json``: what makes a folder a bundle, and which of its files belong to that."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from micro_rt.errors import InputError
from micro_rt.files.reading import read_file
from micro_rt.files.text import excerpt
from micro_rt.runtime.records import to_json
from micro_rt.version import VERSION

NAME = "manifest.json"
FORMAT_VERSION = 1
_TOOL = "micro-rt"
_FILE_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")
_HEADER = "golden.h"
_TARGET_MACRO = re.compile(rb'#define \w+_TARGET "([^"]*)"')
_C_SUFFIXES = (".h", ".c", ".cc", ".cpp", ".cmake")

T = TypeVar("T")


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def render_manifest(entries: Mapping[str, object], files: Mapping[str, bytes]) -> bytes:
    head = {"format_version": FORMAT_VERSION, "tool": _TOOL, "tool_version": VERSION}
    checksums = {name: checksum(data) for name, data in sorted(files.items())}
    return (to_json({**head, **entries, "checksums": checksums}, indent=2) + "\n").encode("ascii")


@dataclass(frozen=True)
class Manifest:
    """A manifest of a known format, all of whose files are plain names. Keys that nobody asks for are ignored."""

    folder: Path
    entries: Mapping[str, Any]

    @property
    def checksums(self) -> dict[str, str]:
        return self.get("checksums", dict)

    @property
    def target(self) -> str:
        """The C header names it too, and is what the firmware was built with."""
        name = self.get("target", str)
        stated = _TARGET_MACRO.search(self.read(_HEADER)) if _HEADER in self.checksums else None
        if stated and stated[1] != name.encode(errors="replace"):
            raise self.damage(
                f"its target is {excerpt(name)}, but the vectors are those of {stated[1].decode(errors='replace')}."
                " To compare with another target, give --target"
            )
        return name

    def origins(self) -> tuple[str, ...]:
        """One for each of its ``count`` vectors."""
        count, origins = self.get("count", int), self.get("origins", list)
        if count < 1 or len(origins) != count or not all(isinstance(origin, str) for origin in origins):
            raise self.damage(f"it does not name an origin for each of {count} vectors")
        return tuple(origins)

    def get(self, key: str, kind: type[T]) -> T:
        value = self.entries.get(key)
        if type(value) is not kind:
            raise self.damage(f"its {key!r} is missing, or is not of type {kind.__name__}")
        return value

    def damage(self, reason: str) -> InputError:
        return InputError(f"{self.folder / NAME} is damaged: {reason}")

    def read(self, name: str) -> bytes:
        """A file of the bundle, if it is as it was written. Git may have given the C other line ends."""
        if name not in self.checksums:
            raise self.damage(f"it has no checksum for {excerpt(name)}")
        path = self.folder / name
        if not path.is_file():
            raise InputError(f"the bundle lacks its file {path}")
        if path.resolve().parent != (self.folder / NAME).resolve().parent:
            raise InputError(f"{path} is a link that leads out of the bundle")
        data = read_file(path)
        if checksum(data.replace(b"\r\n", b"\n") if name.endswith(_C_SUFFIXES) else data) != self.checksums[name]:
            raise InputError(f"{path} has changed since it was written: its checksum is not the manifest's")
        return data


def read_manifest(folder: Path) -> Manifest:
    path = folder / NAME
    if not path.is_file():
        reason = f"it has no {NAME}" if folder.is_dir() else "it is a file" if folder.exists() else "it does not exist"
        raise InputError(f"{folder} is not a bundle: {reason}")
    try:
        entries = json.loads(read_file(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{folder} is not a bundle, or a damaged one: its {NAME} is not JSON ({error})") from None
    if not isinstance(entries, dict) or entries.get("tool") != _TOOL:
        raise InputError(f"{folder} is not a bundle: micro-rt did not write its {NAME}")
    manifest = Manifest(folder, entries)
    if (version := manifest.get("format_version", int)) > FORMAT_VERSION:
        raise InputError(
            f"{folder} is a bundle of format version {version}, newer than the version {FORMAT_VERSION} that "
            f"micro-rt {VERSION} reads. Upgrade micro-rt."
        )
    if version < 1:
        raise manifest.damage(f"there is no format version {version}")
    for name in manifest.checksums:
        if not _FILE_NAME.fullmatch(name):
            raise manifest.damage(f"{excerpt(name)} is not the name of a file inside the bundle's folder")
    return manifest
