"""``--target firmware.elf``."""

from contextlib import suppress
from pathlib import Path

import click

from micro_rt.cli import terminal
from micro_rt.errors import InputError
from micro_rt.files.reading import is_file
from micro_rt.files.signatures import FileType
from micro_rt.targets.names import parse_target

_SUFFIXES = (".elf", ".axf", ".out", ".hex", ".bin")
_JSON_KEY = "firmwares"


def target_name(word: str) -> str:
    """The word itself, unless it is a firmware's path, which options may follow. Its evidence is then printed."""
    parts = word.split("+")
    length = next((count for count in range(len(parts), 1, -1) if is_file("+".join(parts[:count]))), 1)
    path = Path("+".join(parts[:length]))
    if not (is_file(path) or path.suffix.lower() in _SUFFIXES or len(path.parts) > 1):
        return word
    with suppress(InputError):
        return parse_target(word).name  # a program may well be named after its target

    from micro_rt.readers.firmware import identify

    firmware = identify(path, tuple(parts[length:]))
    findings = firmware.findings
    lines = [f"{path} is {firmware.target}", *(f"{subject}: {text}" for subject, text in findings.evidence.items())]
    lines.append(f"not shown by the file: {', '.join(findings.unseen)}")
    lines.append(
        "One run on the board settles these: give 'check --dump' the output of a bundle from 'golden', or use"
        " 'validate --board'. On a mismatch they name the targets that fit."
    )
    terminal.note("\n".join(lines))
    for doubt in findings.doubts:
        terminal.warn(f"{path}: {doubt}")
    found = {"evidence": findings.evidence, "doubts": findings.doubts, "not_shown": findings.unseen}
    record = {"path": str(path), "target": firmware.target.name, **found}
    click.get_current_context().meta.setdefault(_JSON_KEY, []).append(record)
    return firmware.target.name


def firmware_record(context: click.Context) -> dict[str, object]:
    """What the JSON of a command gains if its targets were read from firmwares."""
    return {_JSON_KEY: context.meta[_JSON_KEY]} if _JSON_KEY in context.meta else {}


def suggest_as_target(model_path: Path) -> None:
    """An ELF file that is given as the model does not choose the target, so say how it can."""
    if is_file(model_path):
        with suppress(OSError), model_path.open("rb") as file:
            if FileType.ELF.matches(file.read(4)):
                terminal.note(f"only the model is read from {model_path}. For its target, add --target {model_path}")
