"""The example kernels and the exported self-test, built for a Cortex-M4 and run under QEMU."""

from dataclasses import dataclass

import numpy as np
import pytest

from micro_kernels.primitives.cpu import CPUS
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.model.graph import Model
from micro_rt.toolchains.boards import board_for
from micro_rt.toolchains.cross import cross_toolchain
from micro_rt.toolchains.host import run_to_end
from tests.support.c_programs import STRICT, require_board
from tests.support.commands import cli, saved
from tests.support.paths import ROOT

EXAMPLES = ROOT / "kernels" / "examples"
M4 = CPUS["cortex-m4"]
PASSES, DIFFERS = 0, 1


@dataclass
class Layer:
    """A model of one layer, and the body of a ``golden_invoke`` that computes it with the kernel in ``source``."""

    model: Model
    source: str
    body: str
    given: np.ndarray | None = None


def floats(values):
    return ", ".join(f"{float(each).hex()}f" for each in values.flat)


def float_softmax():
    model = build(layer("SOFTMAX", [tensor("float32", (4, 10))], tensor("float32", (4, 10)), beta=6.5))
    body = """
        const softmax_params params = {.beta = 6.5f, .num_rows = 4, .row_size = 10};
        return softmax_float(&params, inputs[0], outputs[0]);"""
    return Layer(model, "softmax", body)


def int8_softmax():
    """Fusing changes about one random row in 50,000, so the vectors begin with two such rows."""
    x, y = tensor("int8", (2, 10), 0.1, 3), tensor("int8", (2, 10), 1 / 256, -128)
    rows = [[-117, -46, 16, -111, 75, 104, 58, 32, 85, -88], [18, 30, -81, -104, -9, -115, 49, 120, 102, -76]]
    body = """
        const softmax_params params = {1.0f, 2, 10, 0.1f, 1.0f / 256, 3, -128};
        softmax_int8(&params, inputs[0], outputs[0]);
        return 0;"""
    return Layer(build(layer("SOFTMAX", [x], y, beta=1.0)), "softmax", body, np.array([rows], np.int8))


def float_fully_connected():
    random = np.random.default_rng(0)
    weights, bias = random.standard_normal((5, 16), np.float32), random.standard_normal(5, np.float32)
    operands = tensor("float32", (2, 16)), constant("float32", weights), constant("float32", bias)
    model = build(layer("FULLY_CONNECTED", operands, tensor("float32", (2, 5)), fused_activation_function="RELU6"))
    body = f"""
        static const float weights[] = {{{floats(weights)}}}, bias[] = {{{floats(bias)}}};
        const fully_connected_float_params params = {{2, 16, 5, weights, bias, 0.0f, 6.0f}};
        fully_connected_float(&params, inputs[0], outputs[0]);
        return 0;"""
    return Layer(model, "fully_connected_float", body)


def selftest_on_board(case, target, flags, folder):
    require_board(M4)
    given = []
    if case.given is not None:
        np.save(folder / "given.npy", case.given)
        given = ["--input", folder / "given.npy"]
    bundle, main, image = folder / "bundle", folder / "main.c", folder / "firmware.elf"
    cli("golden", saved(case.model, folder), "-o", bundle, "--target", target, "--count", 8, *given)
    main.write_text(
        f"""
        #include "{case.source}.h"
        #include "golden.h"
        int golden_invoke(const void *const inputs[], void *const outputs[]) {{{case.body}}}
        int main(void) {{ return golden_selftest(); }}
        """,
        encoding="utf-8",
    )
    sources = main, bundle / "golden_selftest.c", EXAMPLES / f"{case.source}.c"
    standard = "-std=gnu99"  # c99 would turn contraction off
    cross_toolchain(M4).build(sources, image, [standard, *STRICT, *flags, f"-I{bundle}", f"-I{EXAMPLES}"])
    return run_to_end(board_for(M4).command(image), seconds=60).code


@pytest.mark.parametrize("make", [float_softmax, int8_softmax, float_fully_connected])
@pytest.mark.parametrize(("target", "result"), [("onert-micro@cortex-m4", PASSES), ("onert-micro", DIFFERS)])
def test_only_the_bundle_for_the_board_passes_on_it(make, target, result, tmp_path):
    assert selftest_on_board(make(), target, [], tmp_path) == result


@pytest.mark.parametrize(
    ("make", "target", "result"),
    [
        (float_softmax, "onert-micro@cortex-m4+no-fma", PASSES),
        (int8_softmax, "onert-micro@cortex-m4+no-fma", PASSES),
        (float_fully_connected, "onert-micro@cortex-m4+no-fma", PASSES),
        (float_softmax, "onert-micro", DIFFERS),  # newlib's expf is prebuilt, and still not glibc's
        (int8_softmax, "onert-micro@cortex-m4", DIFFERS),
        (float_fully_connected, "onert-micro@cortex-m4", DIFFERS),
    ],
)
def test_a_build_without_contraction_needs_the_option_no_fma(make, target, result, tmp_path):
    assert selftest_on_board(make(), target, ["-ffp-contract=off"], tmp_path) == result
