"""The public PAL, as a user calls it: with ints, lists and arrays of any size, and with mistakes."""

import itertools
import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import micro_kernels as pal
import micro_rt
from micro_kernels import CPUS, SoftmaxParams, Status, TflmInt8SoftmaxParams, TflmInt16SoftmaxParams
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.requantize import DOUBLE_ROUNDING, Multiplier, OutputStage
from tests.support.paths import ROOT
from tests.support.plain_arithmetic import int16_softmax, scaled

ROUNDINGS = ["double", "single", "wide", "float64"]
INT8, INT16 = TflmInt8SoftmaxParams.from_scale(0.1), TflmInt16SoftmaxParams.from_scale(2**-12)


def test_the_manual_lists_each_name():
    page = (ROOT / "docs" / "numerics.md").read_text(encoding="utf-8")
    assert [name for name in pal.__all__ if f"`{name}" not in page or not hasattr(pal, name)] == []


def test_importing_the_package_imports_no_kernel():
    code = "import sys, micro_kernels; print([m for m in sys.modules if m.startswith(('numpy', 'micro_kernels.'))])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "['micro_kernels.lazy']"


@pytest.mark.parametrize(
    ("function", "value", "others", "expected"),
    [
        (pal.wrap, 200, [8], -56),
        (pal.wrap, -(2**63), [64], -(2**63)),
        (pal.saturate, 200, [8], 127),
        (pal.saturate, 2**63 - 1, [64], 2**63 - 1),
        (pal.count_leading_zeros, 5, [], 29),
        (pal.saturating_rounding_doubling_high_mul, -(2**31), [-(2**31)], 2**31 - 1),
        (pal.saturating_rounding_doubling_high_mul, -3, [2**14, 16], -1),
        (pal.rounding_divide_by_pot, -6, [2], -2),
        (pal.rounding_shift_right, -6, [2], -1),
        (pal.rounding_shift_right, 2**62, [62], 1),
        (pal.saturating_rounding_multiply_by_pot, 2**30, [1], 2**31 - 1),
        (pal.exp_on_negative_values, 0, [5], 2**31 - 1),
        (pal.one_over_one_plus_x_for_x_in_0_1, 0, [], 2**31 - 1),
        (pal.requantize, 1, [0.25], 1),
        (pal.requantize, 1, [2**30, -1], 1),
    ],
)
def test_plain_values_of_any_size(function, value, others, expected):
    assert function(value, *others).tolist() == expected
    assert function(np.full((2, 3), value), *others).tolist() == [[expected] * 3] * 2
    for count in (0, 8, 5000):
        assert function([value] * count, *others).tolist() == [expected] * count


@pytest.mark.parametrize("count", [8, 5000])
@pytest.mark.parametrize("mantissa", [2**30, np.array([2**30, 2**30])])
def test_an_output_stage_writes_any_number_of_plain_values(count, mantissa):
    output = np.zeros((count, 2), np.int8)
    OutputStage(Multiplier.of(mantissa, -1, DOUBLE_ROUNDING), 3, Clamp(-128, 127)).write([[1, -6]] * count, output)
    assert output.tolist() == [[4, 1]] * count


def test_quantized_multipliers():
    assert pal.quantize_multiplier(0.75) == (3 << 29, 0)
    assert [each.tolist() for each in pal.quantize_multiplier([1 - 2**-40, 2**-33, 3])] == [
        [2**30, 0, 3 << 29],
        [1, 0, 2],
    ]


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize(
    ("multiplier", "shift"), [(2**30, -1), (1518500250, -9), (2**31 - 1, 0), (3 << 29, 3), (2**30, -31)]
)
def test_tie_vectors_straddle_every_step(multiplier, shift, rounding):
    stage = {"rounding": rounding, "zero_point": 7, "clamp": (-128, 127)}
    ties = pal.tie_vectors(multiplier, shift, **stage).tolist()
    codes = {x: min(max(scaled(x, multiplier, shift, rounding) + 7, -128), 127) for x in ties}
    assert pal.requantize(ties, multiplier, shift, **stage).tolist() == list(codes.values())
    assert ties == sorted(set(ties))
    assert [(a, b) for a, b in itertools.pairwise(ties) if codes[a] != codes[b] and b != a + 1] == []


@pytest.mark.parametrize("real", [0.0, 1e-12, 1e-7, 2.0**29])
def test_tie_vectors_of_extreme_multipliers(real):
    codes = pal.requantize(pal.tie_vectors(real, clamp=(-(2**31), 2**31 - 1)), real)
    assert 0 in codes
    assert (np.diff(codes) >= 0).all()


def test_multipliers_per_channel_lie_along_the_last_axis():
    assert pal.requantize([[8, 8], [16, 16]], [0.5, 0.25]).tolist() == [[4, 2], [8, 4]]
    assert pal.requantize([[8, 8]], 2**30, [0, -1]).tolist() == [[4, 2]]


@pytest.mark.parametrize(
    ("source", "target", "scale", "zero_point"),
    [("int8", "int8", 2**-8, -128), ("int8", "int16", 2**-16, -32768), ("int16", "int16", 2**-15, 0)],
)
def test_tflm_softmaxes_equal_the_real_runtime(source, target, scale, zero_point):
    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    limits = np.iinfo(source)
    x, input_scale = np.random.default_rng(0).integers(limits.min, limits.max, (500, 11), source), 7.3 / limits.max
    tensors = micro_rt.tensor(source, x.shape, input_scale), micro_rt.tensor(target, x.shape, scale, zero_point)
    real = runtime.Interpreter.from_bytes(
        micro_rt.one_layer_model("SOFTMAX", *tensors, beta=0.7).source, arena_size=2**16
    )
    real.set_input(x, 0)
    real.invoke()
    params = (TflmInt8SoftmaxParams if source == "int8" else TflmInt16SoftmaxParams).from_scale(input_scale, 0.7)
    output = np.zeros(x.shape, target)
    assert pal.softmax(params, x, output) is Status.OK
    micro_rt.assert_same_bits(output, real.get_output(0))
    micro_rt.assert_same_bits(pal.softmax_stages(params, x.tolist(), target)["output"], real.get_output(0))


def test_stages_of_onert_micro_s_softmax():
    assert pal.softmax_stages(SoftmaxParams(1.0, 1, 2), [3.0, 3.0])["output"].tolist() == [0.5, 0.5]
    stages = pal.softmax_stages(SoftmaxParams(1.0, 1, 4, 0.5, 2**-15), [6] * 4, "int16", CPUS["cortex-m4"])
    assert [stages[name].tolist() for name in ("dequantized", "total", "output")] == [[3.0] * 4, [4.0], [8192] * 4]


def test_cmsis_nn_s_lone_probability_wraps():
    assert pal.softmax_stages(INT16, [5])["output"].tolist() == [32767]
    assert pal.softmax_stages(replace(INT16, saturates=False), [5])["output"].tolist() == [-32768]


def test_softmax_returns_a_status_and_writes_nothing():
    output = np.ones(512, np.int8)
    assert pal.softmax(INT16, output.copy(), output) is Status.UNSUPPORTED_TYPE
    assert pal.softmax(INT8, output[:4].copy(), output) is Status.FAILED_CHECK_CONDITION
    assert pal.softmax(INT8, output.copy(), output) is Status.FAILED_CHECK_CONDITION
    assert (output == 1).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pal.wrap(2**70), "x must be from .* not 1180591620717411303424"),
        (lambda: pal.wrap([-1, 2**63]), "not 9223372036854775808"),
        (lambda: pal.wrap(np.uint64(2**63)), "not 9223372036854775808"),
        (lambda: pal.saturate([1, 2.5]), "integer type, not float: 2.5"),
        (lambda: pal.saturate([[1], [2, 3]]), "rows of different lengths"),
        (lambda: pal.rounding_divide_by_pot(1, -1), "exponent must be from 0 to 31, not -1"),
        (lambda: pal.exp_on_negative_values(1, 5), "to 0, not 1"),
        (lambda: pal.quantize_multiplier(float("nan")), "finite and not negative, not nan"),
        (lambda: pal.quantize_multiplier(2.0**31), r"below 2\*\*31"),
        (lambda: pal.requantize(2**31, 0.5), "accumulators must be from"),
        (lambda: pal.requantize(1, 2**30), "needs its shift"),
        (lambda: pal.requantize(1, 0.5, -1), "a multiplier that has a shift must be of an integer type"),
        (lambda: pal.requantize(1, 2**30, 31, rounding="single"), "shift must be from -31 to 30"),
        (lambda: pal.requantize(1, 0.5, rounding="nearest"), "one of 'double', 'single', 'wide', 'float64'"),
        (lambda: pal.requantize([1, 2, 3], [0.5, 0.25]), r"accumulators \(3,\), multiplier \(2,\)"),
        (lambda: pal.requantize(1, 0.5, clamp=(127, -128)), "lowest, highest"),
        (lambda: pal.tie_vectors([0.5, 0.25]), "for one multiplier, not 2"),
        (lambda: pal.softmax_stages(INT8, [200]), "from -128 to 127, not 200"),
        (lambda: pal.softmax_stages(INT8, [0] * 512), "sum to 512 or more"),
        (lambda: pal.softmax_stages(INT8, []), "at least one value"),
        (lambda: pal.softmax_stages(INT16, [0], "int8"), "is int16, not int8"),
        (lambda: pal.softmax_stages(INT16, [0], cpu="cortex-m4"), "one of CPUS"),
        (lambda: pal.softmax_stages(SoftmaxParams(1.0, 1, 2), [1, 2]), "give the output's type"),
        (lambda: pal.softmax_stages(SoftmaxParams(1.0, 1, 2), [1.0]), "must be row_size, 2"),
        (lambda: TflmInt8SoftmaxParams.from_scale(1e-9), "must exceed"),
        (lambda: replace(INT8, input_left_shift=30), "overflows int32"),
        (lambda: replace(INT16, exp_lut=[1] * 512), "513 entries"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.fixture(scope="module")
def rtl_vectors(tmp_path_factory):
    """Reads a file of the example, as a list of signed fields per line."""
    folder = tmp_path_factory.mktemp("rtl")
    subprocess.run([sys.executable, ROOT / "kernels" / "examples" / "rtl_vectors.py", folder], check=True)

    def read(name):
        lines = (folder / f"{name}.hex").read_text(encoding="ascii").splitlines()[1:]
        return [tuple(int.from_bytes(bytes.fromhex(each), signed=True) for each in line.split("_")) for line in lines]

    return read


@pytest.mark.parametrize(("rounding", "other"), [("double", "single"), ("single", "double")])
def test_the_example_s_requantizer_vectors(rtl_vectors, rounding, other):
    lines = rtl_vectors(f"requantizer_{rounding}")

    def outputs(rule):
        return [min(max(scaled(*line[:3], rule) + line[3], -128), 127) for line in lines]

    assert [line[4] for line in lines] == outputs(rounding) != outputs(other)
    assert {line[4] for line in lines} == set(range(-128, 128))


def test_the_example_s_softmax_vectors(rtl_vectors):
    ((multiplier, shift),), lines = rtl_vectors("softmax_params"), rtl_vectors("softmax")
    tables = list(zip(*rtl_vectors("softmax_tables"), strict=True))
    assert multiplier == round(65535 / 10 / 4096 * 2 ** (31 - shift))
    for index, (exp, reciprocal) in enumerate(zip(*tables, strict=True)):
        assert abs(exp - 32768 * math.exp(10 * (index / 512 - 1))) < 2
        assert abs(reciprocal - 32768 / (1 + index / 512)) < 2
    assert len(lines) > 1000
    for row in (lines[start : start + 8] for start in range(0, len(lines), 8)):
        assert [line[1:] for line in row] == int16_softmax([line[0] for line in row], multiplier, shift, *tables)
