"""Vectors as C99, with a self-test that replays them in the firmware."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.bits import digest
from micro_rt.bundles.manifest import checksum
from micro_rt.errors import InputError
from micro_rt.model.graph import Model, Tensor
from micro_rt.model.tensor_types import byte_count, pack, round_up
from micro_rt.runtime.hazard_messages import by_hazard
from micro_rt.runtime.program import Program
from micro_rt.stimuli.recipes import grid_of
from micro_rt.stimuli.vector_set import VectorSet
from micro_rt.version import VERSION

if TYPE_CHECKING:
    from jinja2 import Environment

DEFAULT_PREFIX = "golden"
_ALIGNMENT = 16
_LINE_WIDTH = 96
_RECIPE_BYTES = 16
_LARGEST_SMALL_OUTPUT = 32
_BELOW_NAN = {
    "float16": 0x7C00, "bfloat16": 0x7F80, "float32": 0x7F800000, "float64": 0x7FF << 52, "float8_e4m3fn": 0x7E,
    "float8_e5m2": 0x7C, "complex64": 0x7F800000, "complex128": 0x7FF << 52,
}  # fmt: skip
"""For each floating type, the bits of the largest magnitude that is not NaN."""


@dataclass(frozen=True)
class CTensor:
    """A tensor's vectors as an array of C integers: floats as their bits, packed types as their bytes.

    If it ``is_summed``, the array has only a checksum per vector.
    """

    tensor: Tensor
    values: Array
    is_summed: bool = False

    @property
    def bits(self) -> int:
        """The width of one number. A complex element is two numbers."""
        return byte_count(self.tensor.type, 8) // (2 if "complex" in self.tensor.type else 1)

    @property
    def numbers(self) -> int:
        return self.tensor.size * (2 if "complex" in self.tensor.type else 1)

    @property
    def below_nan(self) -> int:
        return _BELOW_NAN.get(self.tensor.type, 0)

    @property
    def word(self) -> np.dtype[np.integer]:
        return np.dtype(f"{'i' if self.tensor.dtype.kind == 'i' else 'u'}{max(1, self.bits // 8)}")

    @property
    def row_bytes(self) -> int:
        return row_bytes(self.tensor)

    @property
    def row_length(self) -> int:
        return self.row_bytes // self.word.itemsize

    def checksum_lines(self) -> Iterator[str]:
        return in_lines([f"0x{zlib.crc32(pack(self.tensor.type, row)):08X}" for row in self.values])

    def lines(self, vector: int) -> Iterator[str]:
        words = np.frombuffer(pack(self.tensor.type, self.values[vector, ...]), self.word).tolist() or [0]
        if self.below_nan or self.bits < 8 or self.word == np.uint64:
            literals = list(map(f"0x{{:0{2 * self.word.itemsize}x}}".format, words))
        else:
            literals = ["INT64_MIN" if word == -(2**63) else str(word) for word in words]
        return in_lines(literals)


def in_lines(literals: list[str]) -> Iterator[str]:
    """As many to a line as fit, rounded down to a power of two."""
    count = 1 << (_LINE_WIDTH // (2 + max(map(len, literals)))).bit_length() - 1
    return (", ".join(literals[start : start + count]) for start in range(0, len(literals), count))


def c_outputs(model: Model, vectors: VectorSet) -> list[CTensor]:
    pairs = zip(model.outputs, vectors.outputs, strict=True)
    return [
        CTensor(tensor, values, vectors.max_flash is not None and _is_worth_summing(tensor)) for tensor, values in pairs
    ]


def export_selftest(program: Program, vectors: VectorSet, seed: int, prefix: str, *, layers: bool) -> dict[str, bytes]:
    """``golden.h`` and ``golden_selftest.c``. Every name that they define begins with ``prefix``."""
    model, stored = program.model, len(vectors) - len(vectors.recipes)
    if not any(tensor.size for tensor in model.outputs):
        raise InputError("the model has no output values, so a self-test would compare nothing")
    size = flash_bytes(model, stored, len(vectors.recipes), is_compact=vectors.max_flash is not None)
    limits.SELFTEST_BYTES.enforce(size, f"{len(vectors):,} vectors in C", InputError)
    context = {
        "target": program.target,
        "basis": program.basis,
        "model_sha256": checksum(model.source),
        "model_crc32": zlib.crc32(model.source),
        "model_bytes": len(model.source),
        "inputs_crc32": inputs_crc32(vectors.inputs),
        "layers": layers,
        "stored": stored,
        "recipes": vectors.recipes,
        "grid_of": grid_of,
        "seed": seed,
        "sequence": program.keeps_state,
        "hazards": list(by_hazard(vectors.findings)),
        "origins": vectors.origins,
        "inputs": [CTensor(tensor, each[:stored]) for tensor, each in zip(model.inputs, vectors.inputs, strict=True)],
        "outputs": c_outputs(model, vectors),
    }
    return {name: render(name, prefix, **context) for name in ("golden.h", "golden_selftest.c")}


def inputs_crc32(inputs: Sequence[Array]) -> int:
    """The number by which a self-test's log says which vectors it has run."""
    return zlib.crc32(digest(inputs))


def render(name: str, prefix: str, **context: object) -> bytes:
    """The file of this name, from its template. Text from a model must pass through the filter ``comment``."""
    template = _templates().get_template(f"{name}.j2")
    return template.render(p=checked_prefix(prefix), P=prefix.upper(), version=VERSION, **context).encode("ascii")


def checked_prefix(prefix: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", prefix):
        raise InputError(f"the prefix must be a letter and up to 39 more letters, digits or _, not {prefix!r}")
    return prefix


def flash_bytes(model: Model, stored: int, generated: int = 0, *, is_compact: bool = False) -> int:
    """The size of so many vectors in C. If it ``is_compact``, checksums stand for large outputs."""
    outputs = sum(4 if is_compact and _is_worth_summing(each) else row_bytes(each) for each in model.outputs)
    inputs = stored * sum(map(row_bytes, model.inputs)) + generated * _RECIPE_BYTES * len(model.inputs)
    return inputs + (stored + generated) * outputs


def row_bytes(tensor: Tensor) -> int:
    """Rounded up so that every vector is aligned."""
    return round_up(max(1, tensor.nbytes), _ALIGNMENT)


def _is_worth_summing(output: Tensor) -> bool:
    """The C knows how to sum NaNs of float32 alone."""
    return output.nbytes > _LARGEST_SMALL_OUTPUT and (output.type == "float32" or output.type not in _BELOW_NAN)


def _comment(text: object) -> str:
    """Printable ASCII that can neither end a comment, nor open one, nor form a trigraph or a line splice."""
    return re.sub(r"[^ -~]|[*?\\]", "_", str(text))


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # reading a bundle does not need it

    environment = Environment(
        loader=PackageLoader("micro_rt.bundles"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["comment"] = _comment
    return environment
