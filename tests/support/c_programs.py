"""Compile and run C on this machine, under the flags that exported C promises to pass."""

import shutil

import pytest

from micro_rt.toolchains.boards import board_for
from micro_rt.toolchains.host import run_to_end
from micro_rt.toolchains.toolchain import Toolchain

STRICT = ("-pedantic", "-Wall", "-Wextra", "-Werror")


def require_board(cpu):
    tools = board_for(cpu).architecture
    if not (shutil.which(tools.qemu) and tools.find_gcc()):
        pytest.skip(f"needs {tools.qemu} and {tools.gcc_names[0]}")


def compile_c(output, *arguments, compiler="gcc", standard="c99"):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    Toolchain([compiler, f"-std={standard}"], STRICT).build(arguments, output)


def build_program(folder, source, *arguments, **toolchain):
    """Returns a function that runs the program with its arguments, and gives the exit code and the output."""
    (folder / "main.c").write_text(source, encoding="utf-8")
    compile_c(folder / "main.exe", *arguments, folder / "main.c", **toolchain)

    def run(*words):
        ended = run_to_end([folder / "main.exe", *words])
        return ended.code, ended.text.replace("\r\n", "\n")

    return run
