"""``--dump`` and the flags that say which tensor a file shows and how it is read."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from micro_rt.diagnosis.dump_files import DumpFiles
from micro_rt.readers.dumps import NOTATIONS

_INDEX = click.IntRange(min=0)
_FLAGS = (
    click.option("--dump", "files", multiple=True, metavar="FILE...", help="A log or a memory dump; - is stdin."),
    click.option("--vector", type=_INDEX, metavar="K", help="The vector that the board ran. Default: 0."),
    click.option("--output", "outputs", type=_INDEX, multiple=True, metavar="I", help="The output that a dump shows."),
    click.option("--layer", "layers", type=_INDEX, multiple=True, metavar="N", help="The layer that a dump shows."),
    click.option("--tensor", "tensors", multiple=True, metavar="INDEX|NAME", help="The tensor that a dump shows."),
    click.option("--label", metavar="TEXT", help="Text in front of the values, where a log holds several tensors."),
    click.option("--occurrence", type=int, metavar="N", help="Which of several inferences, from 0; -1 is the last."),
    click.option("--offset", type=_INDEX, metavar="N", help="The position of the first element in a longer dump."),
    click.option("--notation", type=click.Choice(list(NOTATIONS)), help="How to read digits that have two readings."),
)


def dump_files(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command the flags, and passes them to it as one argument, ``dumps``."""

    @wraps(command)
    def gathered(**arguments: Any) -> Any:
        dumps = DumpFiles(**{each.name: arguments.pop(each.name) for each in fields(DumpFiles)})
        return command(dumps=dumps, **arguments)

    for flag in reversed(_FLAGS):
        flag(gathered)
    return gathered
