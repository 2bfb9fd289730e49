"""Compile and run C on this machine, under the flags that exported C promises to pass."""

import shutil
import subprocess

import pytest

STRICT = ("-pedantic", "-Wall", "-Wextra", "-Werror")


def compile_c(*arguments, compiler="gcc", standard="c99"):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    command = [compiler, f"-std={standard}", *STRICT, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    assert result.returncode == 0, result.stderr


def build_program(folder, source, *arguments, **toolchain):
    """Returns a function that runs the program with its arguments, and gives the exit code and the output."""
    (folder / "main.c").write_text(source, encoding="utf-8")
    compile_c(*arguments, folder / "main.c", "-o", folder / "main.exe", **toolchain)

    def run(*words):
        result = subprocess.run([folder / "main.exe", *words], capture_output=True, encoding="utf-8", check=False)
        return result.returncode, result.stdout

    return run
