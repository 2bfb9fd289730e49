"""The arguments that several commands share, as decorators."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import click

from micro_rt.runtime.batch import ENGINES

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path, readable=False)
"""Whoever opens the path says what is wrong with it."""

model = click.argument("model_path", metavar="MODEL", type=PATH)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object, for errors too.")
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


def target(default: str = "tflm for a .tflite, onert-micro for a .circle") -> Decorator:
    return click.option("--target", metavar="TARGET", help=f"RUNTIME[@CPU][+OPTION...]. Default: {default}.")


def prefix(default: str) -> Decorator:
    explanation = f"Prefix for C identifiers. Default: {default}."
    return click.option("--prefix", default=default, metavar="NAME", help=explanation)


def count(default: int | str) -> Decorator:
    default = default if isinstance(default, str) else f"{default}, or all of --input if that has more"
    explanation = f"Number of vectors, with those of --input first. Default: {default}."
    return click.option("--count", type=click.IntRange(min=1), metavar="N", help=explanation)


def operator_or_layer(word: str) -> str | int:
    return int(word) if word.isdecimal() else word


class Command(click.Command):
    """A command on which ``--input A B`` means ``--input A --input B``, for options whose metavar ends in dots."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        owners = list(self._owners(args))
        if "" not in owners and any(isinstance(each, click.Argument) for each in self.params) and any(owners):
            owners[max(at for at, owner in enumerate(owners) if owner)] = ""  # as in --input A MODEL
        spread = ([owner, word] if owner else [word] for owner, word in zip(owners, args, strict=True))
        return super().parse_args(ctx, [word for words in spread for word in words])

    def _owners(self, words: list[str]) -> Iterator[str | None]:
        """For each word: the flag that it is a further value of, "" if it is an argument, and otherwise None."""
        options = (each for each in self.params if isinstance(each, click.Option) and not each.is_flag)
        takes_many = {flag: (each.metavar or "").endswith("...") for each in options for flag in each.opts}
        owner, is_value = "", False
        for at, word in enumerate(words):
            if is_value:
                is_value = False
                yield None
            elif word == "--":
                yield from [""] * (len(words) - at)
                return
            elif word.startswith("-") and word != "-":
                flag = word.partition("=")[0]
                owner, is_value = flag if takes_many.get(flag) else "", word in takes_many
                yield None
            else:
                yield owner
