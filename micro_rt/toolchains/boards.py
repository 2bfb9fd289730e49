"""The boards that QEMU emulates, chosen by what a CPU states of itself. Their own code is in ``board/``."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from micro_kernels.primitives.cpu import Cpu
from micro_rt.errors import InputError
from micro_rt.toolchains.host import Word

BOARD_CODE = Path(__file__).with_name("board")


@dataclass(frozen=True)
class Architecture:
    """The tools for one instruction set, and the Debian packages that have them."""

    start_up: str
    gcc_names: tuple[str, ...]
    gcc_packages: str
    clang_flags: tuple[str, ...]
    qemu: str
    qemu_package: str
    qemu_flags: tuple[str, ...]
    """They tie the board's clock to the instructions, at the rate that the start-up code counts on."""

    def find_gcc(self) -> str | None:
        return next(filter(shutil.which, self.gcc_names), None)


_ARM = Architecture(
    start_up="cortex_m.c",
    gcc_names=("arm-none-eabi-gcc",),
    gcc_packages="gcc-arm-none-eabi libnewlib-arm-none-eabi",
    clang_flags=("--target=arm-none-eabi", "-fshort-enums"),
    qemu="qemu-system-arm",
    qemu_package="qemu-system-arm",
    qemu_flags=("-icount", "shift=7"),
)
_RISCV = Architecture(
    start_up="riscv.c",
    gcc_names=("riscv64-unknown-elf-gcc", "riscv32-unknown-elf-gcc", "riscv-none-elf-gcc"),
    gcc_packages="gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf",
    clang_flags=("--target=riscv32-unknown-elf", "-Wl,-melf32lriscv"),
    qemu="qemu-system-riscv32",
    qemu_package="qemu-system-misc",
    qemu_flags=("-icount", "shift=0", "-bios", "none"),
)


@dataclass(frozen=True)
class Board:
    """One of QEMU's machines, with the compiler's flags for its CPU and the addresses for ``board.ld``."""

    architecture: Architecture
    machine: str
    cpu_flags: tuple[str, ...]
    ram: int
    boot: int = 0

    def command(self, image: Word, serial: str = "none") -> list[Word]:
        """What a `HostProcess` runs. ``serial`` is QEMU's name for the far end of the serial port, such as "stdio"."""
        tools = self.architecture
        if not shutil.which(tools.qemu):
            packages = tools.qemu_package if tools.find_gcc() else f"{tools.qemu_package} {tools.gcc_packages}"
            raise InputError(f"{tools.qemu} is missing. On Debian or Ubuntu: apt install {packages}")
        devices = "-nodefaults", "-display", "none", "-serial", serial, "-semihosting"
        return [tools.qemu, "-M", self.machine, *tools.qemu_flags, *devices, "-kernel", image]


_SOFT_FLOAT = Board(_ARM, "mps2-an385", ("-mcpu=cortex-m3", "-mfloat-abi=soft"), 0x2100_0000)
_THUMB_1 = replace(_SOFT_FLOAT, cpu_flags=("-mcpu=cortex-m0plus", "-mfloat-abi=soft"))
"""QEMU's one Armv6-M board has 16 KiB of RAM. The M3 runs the same code, and is told to trap unaligned accesses."""
_SINGLE_FPU = Board(_ARM, "mps2-an386", ("-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"), 0x2100_0000)
_DOUBLE_FPU = Board(_ARM, "mps2-an500", ("-mcpu=cortex-m7", "-mfpu=fpv5-d16", "-mfloat-abi=hard"), 0x6000_0000)
_HELIUM = Board(_ARM, "mps3-an547", ("-mcpu=cortex-m55", "-mfloat-abi=hard"), 0x6000_0000)
_VIRT = Board(_RISCV, "virt", ("-march=rv32imc", "-mabi=ilp32"), 0x8010_0000, boot=0x8000_0000)


def has_board(cpu: Cpu) -> bool:
    return cpu.architecture in ("arm", "riscv")


def board_for(cpu: Cpu) -> Board:
    if not has_board(cpu):
        raise InputError(f"there is no board to emulate for the CPU {cpu.name}")
    if cpu.architecture == "riscv":
        return replace(_VIRT, cpu_flags=("-march=rv32imafc", "-mabi=ilp32f")) if cpu.single_fpu else _VIRT
    if cpu.is_thumb_1:
        return _THUMB_1
    if cpu.vector_extension == "helium":
        return _HELIUM
    return _DOUBLE_FPU if cpu.double_fpu else _SINGLE_FPU if cpu.single_fpu else _SOFT_FLOAT
