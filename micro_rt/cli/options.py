"""The arguments that several commands share, as decorators."""

import math
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from micro_rt.cli.firmware_targets import suggest_as_target, target_name
from micro_rt.runtime.batch import ENGINES

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path, readable=False)
"""Whoever opens the path says what is wrong with it."""
TARGET = target_name
"""A command gets a name, whether the user gave one or a firmware."""
MODEL_TARGET = "tflm for a .tflite, onert-micro for a .circle"
BUNDLE_TARGET = f"a bundle's own, {MODEL_TARGET}"

model = click.argument("model_path", metavar="MODEL", type=PATH)
model_or_bundle = click.argument("model_path", metavar="MODEL|BUNDLE", type=PATH)
seed = click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="S", help="Seed for the generated vectors. Default: 0."
)
layer = click.option(
    "--layer",
    type=click.IntRange(min=0),
    metavar="N",
    help="Layer number, as in inspect. Optional for a one-layer model.",
)
engine = click.option(
    "--engine", type=click.Choice(ENGINES), default="auto", help="NumPy kernels or generated code; the bits are equal."
)
threads = click.option("--threads", type=click.IntRange(min=1), metavar="N", help="Maximum number of threads.")


bundle_folder = click.option(
    "-o", "--output", "folder", type=PATH, required=True, metavar="DIR", help="The bundle's folder."
)


def target(default: str = MODEL_TARGET) -> Decorator:
    explanation = f"RUNTIME[@CPU][+OPTION...], or a firmware's ELF file. Default: {default}."
    return click.option("--target", type=TARGET, metavar="TARGET", callback=_unless_given, help=explanation)


def _unless_given(context: click.Context, _: click.Parameter, name: str | None) -> str | None:
    """Click takes an absent option last, so the model's path is known by now."""
    if name is None and (path := context.params.get("model_path")):
        suggest_as_target(path)
    return name


def prefix(default: str) -> Decorator:
    explanation = f"Prefix for C identifiers. Default: {default}."
    return click.option("--prefix", default=default, metavar="NAME", help=explanation)


def count(default: int | str, meaning: str = "Number of vectors, with those of --input first") -> Decorator:
    explanation = f"{meaning}. Default: {default}."
    return click.option("--count", type=click.IntRange(min=1), metavar="N", help=explanation)


def not_nan(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    """A callback for floats, since NaN is inside every range of Click's."""
    if value is not None and math.isnan(value):
        raise click.BadParameter("nan is not a number.")
    return value


def operator_or_layer(word: str) -> str | int:
    return int(word) if word.isdecimal() else word


def grouped(name: str, kind: "type[DataclassInstance]", *flags: Decorator) -> Decorator:
    """Gives a command the ``flags``, and passes them to it as one argument: a dataclass with a field for each."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def gathered(**arguments: Any) -> Any:
            group = kind(**{each.name: arguments.pop(each.name) for each in fields(kind)})
            return command(**arguments, **{name: group})

        for flag in reversed(flags):
            flag(gathered)
        return gathered

    return decorate
