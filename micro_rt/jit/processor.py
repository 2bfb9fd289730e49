"""The processor that code is compiled for. It changes the speed of a routine, and never its result."""

from typing import NamedTuple


class Processor(NamedTuple):
    """What to compile for, in LLVM's words."""

    triple: str
    name: str = ""
    features: str = ""

    @property
    def has_fma(self) -> bool:
        return self._has("fma") or self.triple.startswith(("aarch64", "arm64"))

    @property
    def has_avx512(self) -> bool:
        return self._has("avx512bw")

    @property
    def registers(self) -> int:
        """The values of `LANES` words that its vector registers hold. It chooses only how wide a loop is unrolled."""
        return 32 if self.has_avx512 else 8

    @property
    def dot_lanes(self) -> int:
        """The lanes of its instruction that sums four products of bytes (x86's VPDPBUSD), or 0."""
        return 16 if self._has("avx512vnni") else 8 if self._has("avxvnni") else 0

    def _has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")
