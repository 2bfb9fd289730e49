"""The IR on other processors than this one."""

import operator
import re
from functools import cache

import numpy as np
import pytest
from llvmlite import binding

from micro_kernels.primitives.floats import fused_multiply_add
from micro_rt.jit import arithmetic, compiler, conversions, lanes, pooling, segment, weighted
from micro_rt.jit.compiler import Compiler
from micro_rt.jit.lanes import Word
from micro_rt.jit.lowered import Routine
from micro_rt.jit.lowering import lower
from micro_rt.jit.processor import Processor
from micro_rt.jit.scaling import Scaling
from micro_rt.jit.serial import moves, recurrent
from micro_rt.jit.serial import weighted as serial_weighted
from micro_rt.jit.sums import Reads, Sums
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute
from tests.support.bits import assert_same_bits
from tests.support.engines import assert_engines_agree, generated_steps
from tests.support.random_models import SPECIAL_FLOATS

UNFUSED, FUSED = (Routine(weighted.convolve, (sums, Reads.ALL, None, 4)) for sums in (Sums.FLOAT, Sums.FUSED))
BYTES = Routine(weighted.convolve, (Sums.BYTES, Reads.ALL, Scaling.HIGH_WORD, 8))
ROUTINES = [
    FUSED,
    BYTES,
    Routine(lanes.narrow),
    Routine(weighted.convolve, (Sums.INT32, Reads.ITS_OWN, Scaling.HIGH_WORD, 16)),
    Routine(weighted.convolve, (Sums.INT64, Reads.ITS_GROUP, Scaling.MERGED, 4)),
    Routine(pooling.pool, (pooling.Pool.AVERAGE, Word.PAIR)),
    Routine(pooling.pool, (pooling.Pool.L2, Word.FLOAT)),
    Routine(arithmetic.combine_codes, (operator.add, None, Scaling.HIGH_WORD_BY_SIGN, Scaling.FLOAT64)),
    Routine(conversions.quantize),
    Routine(lanes.copy_in, (np.dtype(np.int8),)),
    Routine(lanes.copy_out, (np.dtype(np.float32),)),
    Routine(lanes.gather, (Word.PAIR,)),
    Routine(serial_weighted.convolve, (Sums.INT32, Reads.ALL, Scaling.MERGED, np.dtype(np.int8), True)),
    Routine(recurrent.filter_history, (np.dtype(np.int16), Scaling.MERGED, np.dtype(np.int8))),
    Routine(recurrent.update_cells, (True, Scaling.HIGH_WORD, Scaling.MERGED, Scaling.MERGED, np.dtype(np.int8))),
    Routine(moves.move),
]


def assembly(processor, routines):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    other = Compiler(processor)
    return other.machine.emit_assembly(other.module(routines)[0])


def test_the_ir_compiles_for_aarch64_without_calls_into_a_library():
    text = assembly(Processor("aarch64-unknown-linux-gnu"), ROUTINES)
    assert "fmla" in text
    assert not re.search(r"\bblr?\s", text)


@pytest.mark.parametrize("processor", [("aarch64-unknown-linux-gnu",), ("x86_64-pc-windows-msvc", "haswell", "+fma")])
def test_llvm_does_not_fuse_on_its_own(processor):
    assert not re.search("fmla|fmadd", assembly(Processor(*processor), [UNFUSED]))


@pytest.mark.parametrize(
    ("name", "features", "register"), [("cascadelake", "+avx512vnni", "zmm"), ("alderlake", "+avxvnni", "ymm")]
)
def test_bytes_are_multiplied_by_one_instruction(name, features, register):
    assert re.search(f"vpdpbusd.*{register}", assembly(Processor("x86_64-pc-linux-gnu", name, features), [BYTES]))


def convolutions(rng):
    """Zero points at both ends, rows that end inside a word, and windows that meet the padding in many ways."""
    for dtype, zero_point, channels, size, stride, dilation in [
        ("int8", -128, 3, (3, 3), 1, 1),
        ("int8", 127, 3, (3, 3), 2, 1),
        ("int8", 5, 5, (4, 2), 1, 2),
        ("int8", -9, 6, (9, 9), 2, 1),
        ("int8", 0, 8, (1, 1), 1, 1),
        ("uint8", 200, 7, (2, 3), 1, 1),
    ]:
        x = tensor(dtype, (2, 5, 6, channels), 1.0, zero_point)
        y = tensor(dtype, (2, -(-5 // stride), 6 // stride, 19), 2.0, zero_point // 2)
        middle = 128 * (dtype == "uint8")
        weights = constant(dtype, rng.integers(-128, 128, (19, *size, channels)) + middle, 2.0**-9, middle)
        bias = constant("int32", [2**31 - 1, -(2**31), *rng.integers(-9000, 9000, 17)], 2.0**-9)
        steps = {"stride_h": stride, "stride_w": stride, "dilation_h_factor": dilation, "dilation_w_factor": dilation}
        model = build(layer("CONV_2D", [x, weights, bias], y, padding="SAME", **steps))
        yield program_for(model, "litert-ref" if dtype == "uint8" else "tflm")


@pytest.mark.parametrize("as_bytes", [False, True])
def test_sums_of_pairs_and_of_bytes_in_every_spelling_that_runs_here(monkeypatch, as_bytes):
    monkeypatch.setattr(compiler, "multiplies_bytes", lambda: as_bytes)
    rng = np.random.default_rng(0)
    for dot_lanes in range(0, as_bytes * compiler._host_compiler().processor.dot_lanes + 1, 8):
        monkeypatch.setattr(Processor, "dot_lanes", dot_lanes)
        monkeypatch.setattr(compiler, "_compiled", {})
        for program in convolutions(rng):
            (x,) = program.model.inputs
            assert assert_engines_agree(program, [rng.integers(0, 256, (17, *x.shape), np.uint8).view(x.dtype)])
            assert lower(program.steps[0].call).inputs["x"].as_bytes == as_bytes


@pytest.mark.parametrize("registers", [8, 32])
def test_tiles_of_every_width_on_few_and_many_registers(monkeypatch, registers):
    assert compiler.is_available()
    monkeypatch.setattr(Processor, "registers", registers)
    if registers == 8:
        monkeypatch.setattr(Processor, "has_avx512", False)
    monkeypatch.setattr(compiler, "_compiled", {})
    rng, options = np.random.default_rng(0), {"padding": "SAME", "stride_h": 1, "stride_w": 1}
    for channels in (7, 19, 29):
        x, between, y = (tensor("int8", (1, 2, 3, depth), 1.0) for depth in (3, channels, channels))
        first, second = (
            constant("int8", rng.integers(-127, 128, shape), 2.0**-9)
            for shape in [(channels, 2, 2, 3), (1, 2, 2, channels)]
        )
        bias = constant("int32", rng.integers(-9000, 9000, channels), 2.0**-9)
        model = build(
            layer("CONV_2D", [x, first, bias], between, **options),
            layer("DEPTHWISE_CONV_2D", [between, second, bias], y, depth_multiplier=1, **options),
        )
        program = program_for(model, "tflm")
        assert generated_steps(program) == list(program.steps)
        assert assert_engines_agree(program, [rng.integers(-128, 128, (17, *x.shape), np.int8)])


def test_fusing_is_exact_without_the_instruction(monkeypatch):
    """``1 * c + a * b``, with sums that a double rounds to a false tie, subnormal ones, and special values."""
    assert compiler.is_available()
    monkeypatch.setattr(Processor, "has_fma", False)
    monkeypatch.setattr(compiler, "_compiled", {})
    monkeypatch.setattr(compiler, "_host_compiler", cache(lambda: Compiler(Processor(binding.get_process_triple()))))
    assert not re.search(r"fmla|fmadd|fmaf", assembly(Processor(binding.get_process_triple()), [FUSED]))

    rng, near_one = np.random.default_rng(0), np.float32([1 + 2**-23, 1 - 2**-23, -1 - 2**-23, -1 + 2**-23])
    b = np.float32([*near_one, *SPECIAL_FLOATS, *rng.normal(size=4)])
    a = np.float32([*near_one, *(near_one * 2**-126), *SPECIAL_FLOATS, *rng.normal(size=4)])
    c = np.float32([2**24, 2**24 + 2, -(2**24) - 2, 2**-102 + 2**-125, *SPECIAL_FLOATS, *rng.normal(size=4)])
    rows = np.stack(np.meshgrid(c, a), axis=-1).reshape(-1, 1, 2)
    weights = constant("float32", np.stack([np.ones_like(b), b], axis=-1))
    dense = layer("FULLY_CONNECTED", [tensor("float32", (1, 2)), weights, None], tensor("float32", (1, len(b))))
    program = program_for(build(dense), "tflm@cortex-m4")
    (got,), (expected,) = (execute(program, [rows], engine=engine).outputs for engine in ("jit", "reference"))
    assert {FUSED, Routine(segment.run_launches)} <= set(compiler._compiled)
    assert_same_bits(got, expected)
    assert np.float32(np.float64(a[0]) * b[1] + c[1]) != fused_multiply_add(a[:1], b[1], c[1])[0]
