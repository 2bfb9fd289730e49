"""Replay a recording of FunASR, nnacl, mlu-ops and GraphEngine calls on ``micro_kernels.stacks``.

A recording's keys are FUNCTION/CASE/ARGUMENT and FUNCTION/CASE/output*. A case passes if every output has the recorded
type, shape and bits; any NaN equals any NaN. Exit code: 0 if all pass, 1 if not, 2 if the file is unusable.
"""

import argparse
import sys
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np

if __name__ == "__main__":  # this checkout's kernels, whether or not a copy is installed
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "kernels"))

from micro_kernels.stacks import cambricon, funasr, graphengine, nnacl


class ReplayError(Exception):
    """Why a case fails."""


def succeed(status):
    if status:
        raise ReplayError(f"the kernel returned {status.name}")


def call(kernel, arguments, outputs="output", **options):
    """Replays a case by passing the named arguments, then a buffer like each named output."""

    def replay(case):
        # Filled with a pattern, so that an item which the kernel skips does not pass as a zero.
        buffers = {name: np.full_like(case[name], 85) for name in outputs.split()}
        succeed(kernel(*(case[name] for name in arguments.split()), *buffers.values(), **options))
        return buffers

    return replay


def in_place(kernel):
    def replay(case):
        data = case["data"].copy()
        succeed(kernel(data, np.empty_like(data)))
        return {"output": data}

    return replay


def float32_to_int31(x, output):
    return cambricon.cast_float32_to_int31(x, output, np.empty(x.shape[:-1], np.int32))


def float32_to_half(case):
    results = call(cambricon.cast_float32_to_half, "src")(case)
    if "output_2026" in case:
        results |= call(cambricon.cast_float32_to_half, "src", "output_2026", as_of_2026=True)(case)
    return results


def nn_set(case):
    buffer = case["before"].copy()
    succeed(graphengine.nn_set(case["n"], case["alpha"], buffer))
    return {"output": buffer}


FUNCTIONS = {
    "relu": call(funasr.relu, "din"),
    "sigmoid": call(funasr.sigmoid, "din"),
    "swish": call(funasr.swish, "din"),
    "doubleswish": call(funasr.double_swish, "din"),
    "glu": call(funasr.glu, "din"),
    "basic_norm": call(funasr.basic_norm, "norm din"),
    "softmax": call(funasr.softmax, "mask din"),
    "log_softmax": call(funasr.log_softmax, "din"),
    "findmax": call(funasr.find_max, "din", "output_max_val output"),
    "val_align": call(funasr.val_align, "val align"),
    "offset": call(nnacl.offset, "shape dims"),
    "offset4d": call(nnacl.offset, "shape dims"),
    "offsetComm": call(nnacl.offset, "shape dims"),
    "MinInt8": call(nnacl.min_int8, "a b"),
    "MaxInt8": call(nnacl.max_int8, "a b"),
    "ReluFp32": in_place(nnacl.relu_fp32),
    "Relu6Fp32": in_place(nnacl.relu6_fp32),
    "SaturatingRoundingDoublingHighMul": call(nnacl.saturating_rounding_doubling_high_mul, "a b"),
    "SaturatingRoundingDoublingHighMulInt16": call(nnacl.saturating_rounding_doubling_high_mul, "a b"),
    "RoundingDivideByPOT": call(nnacl.rounding_divide_by_pot, "exponent x"),
    "RoundingHalfSum": call(nnacl.rounding_half_sum, "a b"),
    "MultiplyByQuantizedMultiplier": call(
        nnacl.multiply_by_quantized_multiplier, "multiplier left_shift right_shift value"
    ),
    "Rescale": call(nnacl.rescale, "src_bits dst_bits x"),
    "CountLeadingZeroBits": call(nnacl.count_leading_zero_bits, "x"),
    "CountLeadingSignBits": call(nnacl.count_leading_sign_bits, "x"),
    "one_over_one_plus_x_for_x_in_0_1": call(nnacl.one_over_one_plus_x_for_x_in_0_1, "a"),
    "exp_on_interval_between_negative_one_quarter_and_0_excl": call(
        nnacl.exp_on_interval_between_negative_one_quarter_and_0_excl, "a"
    ),
    "exp_on_negative_values": call(nnacl.exp_on_negative_values, "integer_bits a"),
    "ComputerReciproal": call(nnacl.reciprocal, "x_digits x", "output output_shift"),
    "QuantizeMultiplier": call(nnacl.quantize_multiplier, "double_multiplier", "output output_shift"),
    "Quantize": call(nnacl.quantize, "scale zero_point input"),
    "Dequantize": call(nnacl.dequantize, "scale zero_point input"),
    "SoftmaxInt8": call(nnacl.softmax_int8, "multiplier shift_left input", axis=1),
    "getPosition": call(cambricon.get_position, "bitwidth input"),
    "getPositionAndScale": call(cambricon.get_position_and_scale, "bitwidth input", "output output_scale"),
    "getPositionScaleAndOffset": call(
        cambricon.get_position_scale_and_offset, "bitwidth input", "output output_scale output_offset"
    ),
    "castFloat32ToFixed": call(cambricon.cast_float32_to_fixed, "position scale offset src"),
    "castFixedToFloat32": call(cambricon.cast_fixed_to_float32, "position scale offset src"),
    "castFloat32ToInt31": call(float32_to_int31, "src"),
    "castInt31ToFloat32": call(cambricon.cast_int31_to_float32, "position src"),
    "castFloat32ToHalf": float32_to_half,
    "castHalfToFloat32": call(cambricon.cast_half_to_float32, "src"),
    "NnSet": nn_set,
}


def read_cases(path):
    """``{"FUNCTION/CASE": {name: array}}``."""
    cases = defaultdict(dict)
    with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as recording:
        for key, array in recording.items():
            case, _, name = key.rpartition("/")
            cases[case or key][name] = array
    return dict(cases)


def compare(name, got, case):
    """Raises for the first item of an output that differs from the recording, naming the arguments of its call."""
    recorded = case[name]
    if (got.dtype, got.shape) != (recorded.dtype, recorded.shape):
        raise ReplayError(f"{name} is {got.dtype}{got.shape}, recorded {recorded.dtype}{recorded.shape}")
    word = f"u{got.itemsize}"
    wrong = np.argwhere((got.view(word) != recorded.view(word)) & ~(np.isnan(got) & np.isnan(recorded)))
    if len(wrong):
        index = tuple(wrong[0].tolist())
        arguments = ", ".join(
            f"{key}={np.array2string(value[index[:1]] if value.ndim else value, threshold=16, floatmode='unique')}"
            for key, value in case.items()
            if not key.startswith("output")
        )
        raise ReplayError(
            f"{len(wrong)} of {got.size} differ; {name}{list(index)} is {got[index]!s}, "
            f"recorded {recorded[index]!s}, for {arguments}"
        )


def replay_case(label, case):
    """Raises ``ReplayError`` unless the kernel gives every recorded output."""
    function = label.partition("/")[0]
    if function not in FUNCTIONS:
        raise ReplayError(f"unknown function {function}")
    try:
        results = FUNCTIONS[function](case)
        for name in results:
            compare(name, results[name], case)
    except KeyError as error:
        raise ReplayError(f"the recording lacks {error}") from error
    if unknown := [name for name in case if name.startswith("output") and name not in results]:
        raise ReplayError(f"unknown output {', '.join(unknown)}")


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", metavar="FILE.npz")
    path = parser.parse_args(argv).recording
    try:
        cases = read_cases(path)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        parser.error(f"cannot read {path}: {error}")
    if not cases:
        parser.error(f"{path} holds no cases")
    failed = 0
    for label, case in cases.items():
        try:
            replay_case(label, case)
        except ReplayError as error:
            failed += 1
            print(f"FAILED {label}: {error}")
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
