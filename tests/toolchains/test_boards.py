"""Programs of their own on the emulated boards."""

import shutil

import pytest

from micro_kernels.primitives.cpu import CPUS
from micro_rt import InputError
from micro_rt.toolchains.boards import board_for
from micro_rt.toolchains.cross import cross_toolchain
from micro_rt.toolchains.host import run_to_end
from tests.support.c_programs import STRICT, require_board

SHOUT = """
#include "board.h"

int main(void)
{
    int byte, count = 0;
    for (; (byte = board_getc()) != '.'; ++count) board_putc(byte - 'a' + 'A');
    return count;
}
"""


@pytest.mark.parametrize(("name", "compiler"), [("cortex-m3", "cc"), ("rv32imc", "clang")])
def test_the_serial_port_and_the_exit_code(name, compiler, tmp_path, monkeypatch):
    """A compiler for the PC in CC is passed over."""
    require_board(cpu := CPUS[name])
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    monkeypatch.setenv("CC", compiler)
    source, image = tmp_path / "main.c", tmp_path / "main.elf"
    source.write_text(SHOUT, encoding="utf-8")
    cross_toolchain(cpu).build([source], image, ["-O0", *STRICT])
    ended = run_to_end(board_for(cpu).command(image, serial="stdio"), b"hello.", seconds=60)
    assert (ended.code, ended.output) == (5, b"HELLO")


def test_a_pc_has_no_board():
    with pytest.raises(InputError, match="no board"):
        board_for(CPUS["host"])
