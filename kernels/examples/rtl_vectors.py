"""Test vectors for two blocks of an accelerator, without any model file: ``python rtl_vectors.py FOLDER``.

The files are for Verilog's ``$readmemh``. Each line is one word, whose fields are in two's complement and are joined by
underscores. The first line is a comment that names the fields and their widths.
"""

import sys
from pathlib import Path

import numpy as np

from micro_kernels import TflmInt16SoftmaxParams, quantize_multiplier, requantize, softmax_stages, tie_vectors

REAL_MULTIPLIERS = (0.00071, 2**-8, 0.0123, 0.25, 0.75, 1.5)
ZERO_POINT = -5
INPUT_SCALE = 1 / 4096
ROW_SIZE = 8


def write(path, **fields):
    """Each field is ``(bits, values)``. The values broadcast, and give a line each."""
    widths = [bits for bits, _ in fields.values()]
    columns = [column.ravel().tolist() for column in np.broadcast_arrays(*(values for _, values in fields.values()))]
    lines = ["// " + " ".join(f"{name}:{bits}" for name, bits in zip(fields, widths, strict=True))]
    for row in zip(*columns, strict=True):
        lines.append("_".join(f"{value % 2**bits:0{bits // 4}x}" for value, bits in zip(row, widths, strict=True)))
    path.write_text("\n".join(lines) + "\n", encoding="ascii")


def write_requantizer(folder, rounding):
    """Both sides of every step of an int8 output, for each multiplier."""
    stage = {"rounding": rounding, "zero_point": ZERO_POINT, "clamp": (-128, 127)}
    cases = [
        (accumulator, multiplier, shift)
        for multiplier, shift in map(quantize_multiplier, REAL_MULTIPLIERS)
        for accumulator in tie_vectors(multiplier, shift, **stage)
    ]
    accumulators, multipliers, shifts = np.transpose(cases)
    write(
        folder / f"requantizer_{rounding}.hex",
        accumulator=(32, accumulators),
        multiplier=(32, multipliers),
        shift=(8, shifts),
        zero_point=(8, ZERO_POINT),
        output=(8, requantize(accumulators, multipliers, shifts, **stage)),
    )


def softmax_rows():
    """Equal values at both ends of the range, one winner in each place, and ever closer contests."""
    flat = np.repeat([[-32768], [0], [32767]], ROW_SIZE, axis=1)
    winners = np.where(np.eye(ROW_SIZE, dtype=bool), 32767, -32768)
    scattered = (np.arange(32 * ROW_SIZE) ** 2 * 40503 % 65536 - 32768).reshape(-1, ROW_SIZE)
    return np.concatenate([flat, winners, *(scattered >> bits for bits in (0, 2, 4, 8))])


def write_softmax(folder):
    """The block's constants and tables, and a line per value with its stages, to find where a design goes wrong."""
    params, x = TflmInt16SoftmaxParams.from_scale(INPUT_SCALE), softmax_rows()
    stages = softmax_stages(params, x)
    write(folder / "softmax_params.hex", multiplier=(32, params.input_multiplier), shift=(8, params.input_left_shift))
    write(folder / "softmax_tables.hex", exp=(16, params.exp_lut), one_over=(16, params.one_over_one_plus_x_lut))
    write(
        folder / "softmax.hex",
        input=(16, x),
        exponential=(16, stages["exponentials"]),
        total=(32, stages["total"]),
        reciprocal=(16, stages["reciprocal"]),
        output=(16, stages["output"]),
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python rtl_vectors.py FOLDER")
    destination = Path(sys.argv[1])
    destination.mkdir(parents=True, exist_ok=True)
    write_requantizer(destination, "double")
    write_requantizer(destination, "single")
    write_softmax(destination)
