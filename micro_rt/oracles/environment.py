"""A cached virtual environment for a runtime that cannot share micro-rt's, since it needs NumPy 1."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from micro_rt.errors import InputError
from micro_rt.oracles.catalog import OracleSpec
from micro_rt.toolchains.host import Exit, run_to_end

CACHE_VARIABLE = "MICRO_RT_CACHE"

_PYTHON_VERSIONS = ((3, 11), (3, 10))
_SUITABLE = f"import ensurepip, sys; sys.exit(sys.version_info[:2] not in {_PYTHON_VERSIONS})"
_PYTHON_IN_VENV = Path("Scripts/python.exe" if os.name == "nt" else "bin/python")


def cached_python(spec: OracleSpec) -> Path:
    """The Python of the runtime's environment, which is set up on first use."""
    import platformdirs

    cache = Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_path("micro-rt")).absolute()
    folder = cache / f"{spec.distribution}-{spec.version}"
    if not (folder / _PYTHON_IN_VENV).exists():
        try:
            _create(spec, folder)
        except OSError as error:
            raise InputError(f"cannot set up {folder}: {error}; set {CACHE_VARIABLE} to a writable folder") from error
    return folder / _PYTHON_IN_VENV


def _create(spec: OracleSpec, folder: Path) -> None:
    """Builds the environment beside its place and renames it, so that nobody ever finds half of one."""
    base = next((python for python in _candidate_pythons() if _execute(python, "-c", _SUITABLE).code == 0), None)
    if base is None:
        raise InputError(f"{spec.name} needs Python 3.11 or 3.10 with venv, and none is on the PATH; {_advice(spec)}")
    print(f"Installing {' and '.join(spec.requirements)} into {folder} (only this once)", file=sys.stderr, flush=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
        draft = Path(scratch, "new")
        commands: list[list[str | Path]] = [
            [base, "-m", "venv", draft],
            [draft / _PYTHON_IN_VENV, "-m", "pip", "install", "--quiet", "--only-binary=:all:", *spec.requirements],
        ]
        for command in commands:
            result = _execute(*command)
            if result.code != 0:
                raise InputError(f"cannot install {spec.name}; {_advice(spec)}\n{result.text.strip()}")
        _publish(draft, folder)


def _publish(draft: Path, folder: Path) -> None:
    python = folder / _PYTHON_IN_VENV
    if folder.exists() and not python.exists():  # The Python that it was made from is gone.
        folder.rename(draft.with_name("old"))
    try:
        draft.rename(folder)
    except OSError:
        if not python.exists():  # Otherwise another process was quicker.
            raise


def _candidate_pythons() -> Iterator[str]:
    """Every match on the PATH, since the first may be a version manager's inactive shim."""
    yield sys.executable
    for name in [*(f"python{major}.{minor}" for major, minor in _PYTHON_VERSIONS), "python3"]:
        yield from filter(None, (shutil.which(name, path=folder) for folder in os.get_exec_path()))


def _execute(python: str | Path, *arguments: str | Path) -> Exit:
    """Runs in isolated mode, so that pip does not take packages on the PYTHONPATH for installed."""
    return run_to_end([python, "-I", *arguments], merged=True)


def _advice(spec: OracleSpec) -> str:
    return f"pass --oracle-python with a Python that has {' and '.join(spec.requirements)}"
