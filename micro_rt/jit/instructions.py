"""Three of x86's vector instructions, each with a portable spelling. Where LLVM misses one in that, it is named."""

import numpy as np

from micro_rt.jit.language import LANES, Value

PACKED = [start + LANES * part + i for start in range(0, LANES, 4) for part in (0, 1) for i in range(4)]
"""The lanes of two vectors, in the order in which `pack` leaves them."""


def dot_pairs(total: Value, a: Value, b: Value) -> Value:
    """``total`` plus the two products of the int16 values in each lane: PMADDWD."""
    products = a.view(np.int16).to(np.int32) * b.view(np.int16).to(np.int32)
    return total + (products.shuffle(range(0, 2 * LANES, 2)) + products.shuffle(range(1, 2 * LANES, 2)))


def dot_bytes(total: Value, unsigned: Value, signed: Value) -> Value:
    """``total`` plus the four products of the bytes in each lane: VPDPBUSD."""
    code = total.code
    if not (lanes := code.processor.dot_lanes):
        products = unsigned.view(np.uint8).to(np.int32) * signed.view(np.int8).to(np.int32)
        return sum((products.shuffle(range(byte, 4 * LANES, 4)) for byte in range(4)), total)
    parts = []
    for start in range(0, LANES, lanes):
        terms = [each.shuffle(range(start, start + lanes)) for each in (total, unsigned, signed)]
        parts.append(code.function(f"x86.avx512.vpdpbusd.{32 * lanes}", terms, np.int32, lanes))
    return parts[0].shuffle(range(LANES), parts[-1])


def pack(first: Value, second: Value) -> Value:
    """Two vectors of int32 as one of int16, saturating, in the order `PACKED`: PACKSSDW."""
    if first.code.processor.has_avx512:
        return first.code.function("x86.avx512.packssdw.512", [first, second], np.int16, 2 * LANES)
    return first.shuffle(PACKED, second).clamp(-(2**15), 2**15 - 1).to(np.int16)
