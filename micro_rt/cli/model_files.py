"""The first argument of a command that takes a bundle in place of a model."""

from pathlib import Path

from micro_rt.bundles import manifest
from micro_rt.bundles.bundle import Bundle, read_bundle
from micro_rt.model.reader import load
from micro_rt.runtime.api import program_for
from micro_rt.runtime.program import Program


def open_model_or_bundle(path: Path, target: str | None) -> tuple[Program, Bundle | None]:
    """A folder, or its manifest, is a bundle. That brings its own target, unless ``target`` names another."""
    if not (path.is_dir() or path.name == manifest.NAME):
        return program_for(load(path), target), None
    bundle = read_bundle(path if path.is_dir() else path.parent)
    return program_for(bundle.model, bundle.target if target is None else target), bundle
