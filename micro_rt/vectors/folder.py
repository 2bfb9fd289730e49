"""Put files into a folder all together or not at all, and never at the cost of a file that is not ours."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from micro_rt.errors import InputError
from micro_rt.vectors import manifest

_DRAFT_PREFIX = ".micro-rt-draft-"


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
        _replace(folder, files, stale)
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
    if folder.is_dir() and all(path.name.startswith(_DRAFT_PREFIX) for path in folder.iterdir()):
        return None
    try:
        return manifest.read_manifest(folder)
    except InputError as error:
        raise InputError(f"{str(error).rstrip('.')}. It is left as it is; choose a new or an empty folder.") from None


def replace_file(path: Path, data: bytes) -> None:
    """Write one file, so that a failure leaves the old one whole."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device is written to, not replaced
            path.write_bytes(data)
        else:
            _replace(path.resolve().parent, {path.resolve().name: data})
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _is_unchanged(old: manifest.Manifest, name: str) -> bool:
    try:
        old.read(name)
    except InputError:
        return False
    return True


def _replace(folder: Path, files: Mapping[str, bytes], stale: Collection[str] = ()) -> None:
    """All that needs space happens in a draft. Only renames follow, in the order of ``files``, and they are undone."""
    with tempfile.TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=folder, ignore_cleanup_errors=True) as draft:
        new, old = Path(draft, "new"), Path(draft, "old")
        new.mkdir()
        old.mkdir()
        for name, data in files.items():
            _write_through(new / name, data)
        names = [*files, *stale]
        present = {name for name in names if os.path.lexists(folder / name)}
        for name in present:
            shutil.copy2(folder / name, old / name, follow_symlinks=False)
        try:
            for name in files:
                (new / name).replace(folder / name)
            for name in stale:
                (folder / name).unlink()
        except BaseException:
            for name in (name for name in names if not (new / name).exists()):
                if name in present:
                    (old / name).replace(folder / name)
                else:
                    (folder / name).unlink(missing_ok=True)
            raise


def _write_through(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
