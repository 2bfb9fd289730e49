"""Building C."""

import os
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from micro_rt.errors import InputError
from micro_rt.toolchains.host import LOG_BYTES, Word, run_to_end


class BuildError(InputError):
    """An error that the compiler or the linker reports. Its text is the start of their log."""


@dataclass(frozen=True)
class Toolchain:
    """A C compiler that takes GCC's arguments, with the flags for one kind of machine.

    ``remedy`` is a sentence for a user whose compiler does not start.
    """

    compiler: Sequence[str]
    flags: Sequence[Word] = ()
    remedy: str = ""

    def build(self, sources: Sequence[Word], output: Path, flags: Sequence[Word] = ()) -> str:
        """Returns the warnings. Flags follow the sources, as libraries must, and ``flags`` override the toolchain's."""
        try:
            ended = run_to_end([*self.compiler, *sources, *self.flags, *flags, "-o", output, "-lm"], merged=True)
        except OSError as error:
            raise InputError(f"cannot run the C compiler {self.compiler[0]}: {error.strerror}. {self.remedy}") from None
        log = ended.text.strip()[:LOG_BYTES]
        if ended.code or not output.exists():
            raise BuildError(log)
        return log


def host_toolchain() -> Toolchain:
    """``$CC`` and ``$CFLAGS``. Contraction is off, or the machine would decide whether ``a * b + c`` is fused."""
    compiler = words_in("CC") or [next(filter(shutil.which, ("cc", "gcc", "clang")), "cc")]
    return Toolchain(compiler, ["-O2", "-ffp-contract=off", *words_in("CFLAGS")], "Name one in CC.")


def words_in(variable: str) -> list[str]:
    """Those of an environment variable, as a shell splits them."""
    return split_words(os.environ.get(variable, ""), variable)


def split_words(text: str, source: str) -> list[str]:
    """As a shell splits them. ``source`` names the flag or the variable that holds the text."""
    try:
        return shlex.split(text, posix=os.name == "posix")
    except ValueError as error:
        raise InputError(f"{source} cannot be split into words: {error}") from None
