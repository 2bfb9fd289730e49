"""The IR on other processors than this one."""

import operator
import re
from functools import cache

import numpy as np
import pytest
from llvmlite import binding

from micro_kernels.primitives.floats import fused_multiply_add
from micro_rt.jit import arithmetic, compiler, conversions, lanes, pooling, segment, weighted
from micro_rt.jit.compiler import Compiler, Processor
from micro_rt.jit.lanes import Word
from micro_rt.jit.lowered import Routine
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
ROUTINES = [
    FUSED,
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


@pytest.mark.parametrize("registers", [8, 32])
def test_tiles_of_every_width_on_few_and_many_registers(monkeypatch, registers):
    assert compiler.is_available()
    monkeypatch.setattr(Processor, "registers", registers)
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
