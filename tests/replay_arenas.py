"""Hold ``memory.arena_bytes`` to real firmware: ``python -m tests.replay_arenas FOLDER...``.

A folder's ``arena.json`` gives, for each of its models, the ``least`` arena that works on ``cmsis-nn@cortex-m4`` and
what ``arena_used_bytes()`` then reports as ``used``.
"""

import json
import sys
from pathlib import Path

import micro_rt
from micro_rt.runtime.api import program_for
from micro_rt.runtime.memory import plan_memory


def misses(folder):
    """An arena is never too small, and at most 1% or 64 bytes too large. The bytes in use are met exactly."""
    cases = json.loads((folder / "index.json").read_text(encoding="utf-8"))
    for name, real in json.loads((folder / "arena.json").read_text(encoding="utf-8")).items():
        plan = plan_memory(program_for(micro_rt.load(folder / cases[name]["model"]), "cmsis-nn@cortex-m4"))
        size, used = plan.arena.size, plan.activations_bytes + plan.arena.persistent
        if used != real["used"] or not 0 <= size - real["least"] <= max(64, real["least"] / 100):
            yield f"{folder.name}/{name}: {size} bytes with {used} used, but the firmware has {real}"


if __name__ == "__main__":
    folders = sys.argv[1:] or sys.exit("name a folder that holds arena.json")
    found = [miss for folder in folders for miss in misses(Path(folder))]
    print("\n".join(found) or "every arena holds")
    sys.exit(bool(found))
