"""The target that a firmware was built for, read from its ELF file."""

from dataclasses import dataclass
from pathlib import Path

from micro_rt.errors import InputError
from micro_rt.files.elf import Elf, read_elf
from micro_rt.files.reading import read_file
from micro_rt.files.signatures import FileType
from micro_rt.readers.firmware import compilers, cpus, fusion, linked
from micro_rt.readers.firmware.findings import Findings
from micro_rt.readers.firmware.machine_code import MachineCode
from micro_rt.targets.declaration import Option
from micro_rt.targets.names import Target, parse_target

_NAME_IT = "or name the target; 'micro-rt targets' lists them"


@dataclass(frozen=True)
class Firmware:
    """A firmware's target, with what that rests on."""

    target: Target
    findings: Findings


def identify(path: Path, stated: tuple[str, ...] = ()) -> Firmware:
    """``stated`` are options that the user knows the firmware to have."""
    elf, findings = _open(path), Findings()
    try:
        core = cpus.core_of(elf)
        runtime, *others = linked.runtimes_in(elf, findings)
        cpu = cpus.nearest_cpu(core, elf, runtime, findings)
    except InputError as error:
        raise InputError(f"cannot tell the target of {path}: {error}") from None
    offered = [option for option in runtime.options if option.fits(cpu)]
    unfusing = [option for option in offered if cpu.contracts and not option.change_cpu(cpu).contracts]
    assert runtime.symbols
    kernels = MachineCode(elf, runtime.symbols.kernels)
    fuses = fusion.kernels_fuse(kernels, cpu, findings)
    found = [*([] if fuses else unfusing), *linked.options_in(elf, offered, cpu, findings)]
    for symbols in (runtime.symbols, *(option.symbols for option in found)):
        if symbols and symbols.library and kernels.never_calls(symbols.library):
            findings.doubts.append(
                f"it links {linked.first_match(elf, symbols.library)}, but no call from the runtime to that library is"
                " seen. If only other code uses it, name the target without it"
            )
    compilers.check_compilers(elf, fuses, findings)

    def is_unseen(option: Option) -> bool:
        return not (option.symbols or option in unfusing or option.name in stated)

    dates = f" (see {', '.join(each.name for each in others)})" if others else ""
    findings.unseen[:0] = [
        *(f"+{option.name}" for option in offered if is_unseen(option)),
        f"the runtime's date{dates}",
    ]
    name = "+".join([f"{runtime.name}@{cpu.name}", *(option.name for option in found), *stated])
    return Firmware(parse_target(name), findings)


def _open(path: Path) -> Elf:
    data = read_file(path)
    if not FileType.ELF.matches(data):
        raise InputError(
            f"{path} is not an ELF file, and only that has the symbols which show a target. "
            f"Give the linker's output, {_NAME_IT}"
        )
    elf = read_elf(data, str(path))
    if not elf.is_linked:
        raise InputError(f"{path} is an object file. Give the linked firmware, {_NAME_IT}")
    if not any(each.is_function for each in elf.symbols):
        raise InputError(f"{path} is stripped of the symbols which show its runtime. Give it unstripped, {_NAME_IT}")
    return elf
