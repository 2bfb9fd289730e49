"""Run a command line in this process."""

import contextlib
import io
import json
from dataclasses import dataclass

from micro_rt.cli import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(word):
            raise AssertionError(f"{word} is not JSON")

        return json.loads(self.out, parse_constant=refuse)


def cli(*arguments, expect=0):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        outcome = Outcome(main([str(each) for each in arguments]), out.getvalue(), err.getvalue())
    assert outcome.code == expect, outcome
    return outcome


def saved(model, folder, name="model.tflite"):
    (folder / name).write_bytes(model.source)
    return folder / name


def contents(folder):
    """Everything under a folder, to see that nothing has changed."""
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}
