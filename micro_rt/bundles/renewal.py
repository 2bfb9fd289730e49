"""A bundle written again from the model, the inputs and the options that it holds."""

import math
from dataclasses import replace
from pathlib import Path

from micro_rt.bits import digest
from micro_rt.bundles import kernel_header
from micro_rt.bundles.agent import AGENT
from micro_rt.bundles.archive import Archive
from micro_rt.bundles.assembly import Draft, draft_bundle
from micro_rt.bundles.bundle import VECTORS
from micro_rt.bundles.c_export import checked_prefix
from micro_rt.bundles.compaction import FlashBudget
from micro_rt.bundles.firmware import GLUE, UNITY_TEST
from micro_rt.bundles.manifest import NAME, Manifest, checksum, read_manifest
from micro_rt.bundles.reals import stored_reals
from micro_rt.errors import InputError
from micro_rt.files.reading import read_file
from micro_rt.model.graph import Model
from micro_rt.model.reader import load
from micro_rt.runtime.api import program_for
from micro_rt.runtime.program import Program
from micro_rt.stimuli.aiming import measure
from micro_rt.stimuli.recipes import Recipe, can_generate, generated
from micro_rt.stimuli.vector_set import VectorSet, make_vectors

_WRITTEN_LAST = ("format_version", "tool", "tool_version", "checksums")


def renew_bundle(folder: Path) -> list[str]:
    """Returns the files that changed. The model and the inputs count as they are now, whatever their checksums."""
    old = read_manifest(folder)
    if (model_file := old.get("model", str)) not in old.checksums:
        raise old.damage("it has no checksum for its model")
    program = program_for(load(read_file(folder / model_file)), old.get("target", str))
    archive = Archive(read_file(folder / VECTORS), str(folder / VECTORS))
    draft = _draft(old, program, _vectors(old, program, archive), archive)
    for name in sorted(old.checksums.keys() - {model_file, VECTORS}):
        if name not in draft.files:
            raise InputError(f"{folder / name} is not a file that this micro-rt writes, so the bundle is unchanged")
        if (folder / name).exists():
            try:
                old.read(name)
            except InputError as error:
                raise InputError(f"{error}. Move it away to have it written again.") from None
    before = {name: read_file(folder / name) for name in (NAME, *old.checksums) if (folder / name).is_file()}
    return sorted(name for name, data in draft.write(folder).items() if data != before.get(name))


def _vectors(old: Manifest, program: Program, archive: Archive) -> VectorSet:
    origins = old.origins()
    count = len(origins)
    tensors = program.model.inputs
    if len(tensors) != len(old.get("inputs", list)):
        raise InputError(f"the model has {len(tensors)} inputs, but the vectors have {len(old.get('inputs', list))}")
    inputs = archive.numbered("input", tensors, count)
    vectors = replace(make_vectors(program, count, given=inputs), origins=origins)
    if "max_flash" not in old.entries:
        return vectors
    limit, recipes = old.get("max_flash", int), _recipes(old, program.model, vectors)
    FlashBudget(program, limit, "layers" in old.entries).require(count - len(recipes), len(recipes), "the new model")
    return replace(vectors, recipes=recipes, max_flash=limit)


def _recipes(old: Manifest, model: Model, vectors: VectorSet) -> tuple[tuple[Recipe, ...], ...]:
    """Those of the last vectors, which must still give their inputs. The C has one exponent for each input."""
    try:
        recipes = tuple(tuple(Recipe(*each) for each in vector) for vector in old.get("recipes", list))
    except TypeError:
        raise old.damage("its 'recipes' are not lists of seven numbers") from None
    for number, vector in enumerate(recipes, len(vectors) - len(recipes)):
        is_sound = number >= 0 and can_generate(model) and all(each.is_sound for each in vector)
        exponents = [[each.exponent for each in one] for one in (vector, recipes[0])]
        if not (is_sound and len(vector) == len(model.inputs) and exponents[0] == exponents[1]):
            raise old.damage(f"its recipe for vector {number} does not fit the model")
        if generated(model, vector).digest != digest(each[number, ...] for each in vectors.inputs):
            raise InputError(
                f"the inputs of vector {number} are not those that the board generates. Run `golden` again"
            )
    return recipes


def _draft(old: Manifest, program: Program, vectors: VectorSet, archive: Archive) -> Draft:
    """The old bundle's files and entries tell which options it was written with."""
    draft = draft_bundle(
        program,
        vectors,
        old.get("seed", int),
        checked_prefix(old.get("prefix", str)),
        layers="layers" in old.entries,
        glue=GLUE in old.checksums,
        unity=UNITY_TEST in old.checksums,
        serve=AGENT in old.checksums,
        reals=stored_reals(old, archive, program.model),
        cut_from=old.get("cut_from", dict) if kernel_header.HEADER in old.checksums else None,
    )
    entries = {key: value for key, value in old.entries.items() if key not in _WRITTEN_LAST} | draft.entries
    has_changed = any(checksum(data) != old.checksums.get(name) for name, data in draft.files.items())
    if has_changed and old.entries.get("strength"):
        effort = old.entries.get("effort", 1)
        if not (isinstance(effort, int | float) and 0 < effort < math.inf):
            raise old.damage("its 'effort' is not a positive number")
        entries["strength"] = measure(program, vectors, effort, with_layers="layers" in old.entries).record()
    return replace(draft, entries=entries)
