"""A bundle of given vectors, and what ``check`` makes of a board's log."""

import numpy as np

from micro_rt.bundles.assembly import draft_bundle
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.stimuli.vector_set import make_vectors
from tests.support.commands import cli


def write_bundle(folder, model, inputs, target="tflm", layers=False):
    program = program_for(model, target)
    vectors = make_vectors(program, len(inputs[0]), given=inputs)
    draft_bundle(program, vectors, 0, layers=layers).write(folder / "bundle")
    return folder / "bundle"


def log_of(bundle, values, name="uart.log"):
    """The values as a firmware prints them, among other lines."""
    text = values if isinstance(values, str) else f"output: {', '.join(map(str, np.ravel(values)))}"
    (path := bundle.parent / name).write_text(f"boot 2.1\n[  0.512] {text}\ndone in 17 ms\n", encoding="utf-8")
    return path


def checked(bundle, values, *flags, expect=1):
    return cli("check", bundle, "--dump", log_of(bundle, values), *flags, "--json", expect=expect).json


def codes(seed, *shape):
    return np.random.default_rng(seed).integers(-128, 128, shape, np.int8)


def dense(x, weights, y, weight_scale=2**-7, **options):
    scales = np.float32(x.scale) * np.atleast_1d(np.float32(weight_scale))
    bias = constant("int32", [0] * len(weights), scales)
    return layer("FULLY_CONNECTED", [x, constant("int8", weights, weight_scale), bias], y, **options)


def dense_chain(shape, widths):
    """Every multiplier is 2**-8, every zero point 3, and layer ``i`` has the weights ``codes(i, ...)``."""
    x, layers = tensor("int8", shape, 0.75, 3), []
    for number, width in enumerate(widths):
        y = tensor("int8", (1, width), 2 * x.scale, 3)
        layers.append(dense(x, codes(number, width, x.size), y))
        x = y
    return build(*layers)
