"""The CPUs that a runtime is offered on, and the other names by which people know them."""

from collections.abc import Mapping

from micro_kernels.primitives.cpu import CPUS, XTENSA, Cpu

ALL_CPUS: Mapping[str, Cpu] = {**CPUS, XTENSA.name: XTENSA}

_OTHER_NAMES = {
    "host": "x86-64",
    "cortex-m0plus": "cortex-m0 cortex-m1 cortex-m23",
    "cortex-m4": "cortex-m4f cortex-m33 cortex-m35p",
    "cortex-m55": "cortex-m85",
    "rv32imc": "rv32imac esp32-c2 esp32-c3 esp32-c5 esp32-c6 esp32-c61 esp32-h2",
    "rv32imafc": "esp32-p4",
    "xtensa": "esp32 esp32-s2 esp32-s3",
}
ALIASES = {alias: cpu for cpu, aliases in _OTHER_NAMES.items() for alias in aliases.split()}
"""The CPU that a core or chip computes as. A runtime with kernels for that very chip lists it as a CPU, which wins."""


def cpus_of(*architectures: str) -> dict[str, Cpu]:
    """The host, and the CPUs of these architectures."""
    return {name: cpu for name, cpu in ALL_CPUS.items() if cpu.architecture in ("x86-64", *architectures)}


def usual_spelling(word: str) -> str:
    """Data sheets write ``Cortex-M0+`` and ``ESP32-S3``, and ESP-IDF ``esp32s3``."""
    return {_bare(name): name for name in (*ALL_CPUS, *ALIASES)}.get(_bare(word), word)


def _bare(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "").replace("+", "plus")
