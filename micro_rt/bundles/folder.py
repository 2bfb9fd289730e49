"""Put a bundle into a folder. Only the old bundle's own files are replaced or removed."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from micro_rt.bundles import manifest
from micro_rt.errors import InputError
from micro_rt.files.atomic import DRAFT_PREFIX, replace_files


def replace_bundle(folder: Path, files: Mapping[str, bytes]) -> None:
    """Make ``files`` the bundle in ``folder``. Files of the old bundle that the new one lacks go, unless edited."""
    old = require_writable(folder)
    owned = {manifest.NAME, *old.checksums} if old else set()
    for name in files:
        if name not in owned and os.path.lexists(folder / name):
            raise InputError(f"{folder / name} is not part of the bundle, and would be overwritten. Move it first.")
    stale = [name for name in owned if name not in files and old and _is_unchanged(old, name)]
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        replace_files(folder, files, stale)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}. Nothing there has changed.") from None
    finally:
        if is_new:
            with contextlib.suppress(OSError):
                folder.rmdir()  # succeeds only if the writing did not


def require_writable(folder: Path) -> manifest.Manifest | None:
    """Raise unless the folder is absent, empty or a bundle. For a bundle, return its manifest."""
    if not os.path.lexists(folder):
        return None
    if folder.is_dir() and all(path.name.startswith(DRAFT_PREFIX) for path in folder.iterdir()):
        return None
    try:
        return manifest.read_manifest(folder)
    except InputError as error:
        raise InputError(f"{str(error).rstrip('.')}. It is left as it is; choose a new or an empty folder.") from None


def _is_unchanged(old: manifest.Manifest, name: str) -> bool:
    try:
        old.read(name)
    except InputError:
        return False
    return True
