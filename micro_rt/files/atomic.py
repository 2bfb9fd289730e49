"""Write files all together or not at all, so that a full disk or an interrupt leaves the old ones whole."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import IO, TypeAlias

from micro_rt.errors import InputError

DRAFT_PREFIX = ".micro-rt-draft-"

Content: TypeAlias = bytes | Callable[[IO[bytes]], object]
"""A file's bytes, or a function that writes them."""


def replace_file(path: Path, data: Content) -> None:
    """Write one file, so that a failure leaves the old one whole."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device is written to, not replaced
            with path.open("wb") as file:
                _write(file, data)
        else:
            replace_files(path.resolve().parent, {path.resolve().name: data})
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def replace_files(folder: Path, files: Mapping[str, Content], stale: Collection[str] = ()) -> None:
    """Write into a temporary folder, then rename in the order of ``files``. A failure restores the old files."""
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder, ignore_cleanup_errors=True) as draft:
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


def _write(file: IO[bytes], data: Content) -> None:
    if callable(data):
        data(file)
    else:
        file.write(data)


def _write_through(path: Path, data: Content) -> None:
    with path.open("wb") as file:
        _write(file, data)
        file.flush()
        os.fsync(file.fileno())
