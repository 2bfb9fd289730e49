"""A C kernel's memory, on this machine and on the emulated boards, and what is measured there."""

import shutil

import numpy as np
import pytest

import micro_rt
from micro_kernels.primitives.cpu import CPUS, HOST
from micro_rt import CKernel, KernelError
from micro_rt.model.builder import build, constant, layer, tensor
from tests.support.c_programs import STRICT, require_board

SOURCE = r"""
#include <stdio.h>
#include "micro_rt_kernel.h"

static int descend(volatile char *above)
{
    volatile char here[999];
    here[0] = *above;
    return here[0] ? descend(here) + 1 : 0;
}

/* It copies input 0, whose first value chooses what else it does. */
int kernel(const micro_rt_layer *layer, const void *const inputs[], void *const outputs[])
{
    static int8_t first_layer = -1, was_called;
    const volatile int8_t *x = inputs[0];
    volatile int8_t *y = outputs[0], *scratch;
    const int8_t *volatile nothing = NULL;
    memcpy(outputs[0], inputs[0], 5);
    first_layer = first_layer < 0 ? (int8_t)layer->index : first_layer;
    switch (x[0]) {
    case 1: (void)x[5]; break;
    case 2: (void)x[-1]; break;
    case 3: y[5] = 0; break;
    case 4: y[-1] = 0; break;
    case 5: ((int8_t *)(uintptr_t)inputs[1])[3] = 9; break;
    case 6: (void)*(const volatile int32_t *)(layer->output_shifts + 1); break;
    case 7: y[0] = nothing[8]; break;
    case 8: scratch = layer->scratch(6); y[2] = scratch[5]; break;
    case 9: scratch = layer->scratch(6); scratch[6] = 0; break;
    case 10: y[1] = (int8_t)((uintptr_t)x % 4); break;
    case 11: y[0] = (int8_t)descend((volatile char *)(uintptr_t)x); break;
    case 12: y[1] = was_called; was_called = 1; break;
    case 20: y[1] = first_layer; y[2] = (int8_t)layer->index; printf("layer %d", (int)layer->index); break;
    case 21:
        scratch = layer->scratch(3);
        scratch[2] = 7;
        memset(layer->scratch(9000), 1, 9000);
        y[1] = (int8_t)(scratch[2] + (int)((uintptr_t)scratch % 16));
        break;
    }
    return MICRO_RT_OK;
}
"""
FAULTS = {
    1: "reads past the end, at byte 5 of input 0, which has 5 bytes",
    2: "reads before the start, at byte -1 of input 0",
    3: "writes past the end, to byte 5 of output 0",
    4: "writes before the start, to byte -1 of output 0",
    5: "writes to byte 3 of input 1",
    6: "reads past the end, at byte 4 of output_shifts",
    7: "reads through a null pointer",
    8: "computes from memory outside its inputs, byte 2 of output 0",
    9: "writes past the end, to byte 6 of its scratch",
    10: "changes byte 1 of output 0 when its tensors lie elsewhere",
    11: "overflows the board's stack|crashes",
    12: "changes byte 1 of output 0 from one call to the next",
}
ON_EVERY_BOARD = (1, 3, 11)
"""The others test code that the boards share."""


def two_additions():
    x, middle, y = (tensor("int8", (5,), 1.0, 0) for _ in range(3))
    ones = constant("int8", np.ones(5), 1.0)
    return build(layer("ADD", [x, ones], middle), layer("ADD", [middle, ones], y))


def c_kernel(folder, source, cpu="host", flags=()):
    if cpu != "host":
        require_board(CPUS[cpu])
    elif not shutil.which("cc"):
        pytest.skip("needs cc")
    (folder / "kernel.c").write_text(source, encoding="utf-8")
    return CKernel(folder / "kernel.c", flags=flags, emulate=cpu != "host")


def guarded(kernel, cpu=HOST):
    """As a comparison starts it."""
    return kernel._start(cpu, is_guarded=True)


@pytest.fixture(scope="module", params=["host", "cortex-m4", "cortex-m55", "rv32imc"])
def machine(request, tmp_path_factory):
    kernel = c_kernel(tmp_path_factory.mktemp("kernel"), SOURCE, request.param, ["-std=c99", "-O0", *STRICT])

    def run(choice):
        x = np.array([[0, 0, 0, 0, 0], [choice, 0, 0, 0, 0]], np.int8)
        kernels = {"ADD": guarded(kernel, CPUS[request.param])}
        return micro_rt.run(two_additions(), [x], f"tflm@{request.param}", kernels=kernels)[0][1].tolist()

    return request.param, run


def test_faults_are_named(machine):
    cpu, run = machine
    for choice in FAULTS if cpu in ("host", "cortex-m4") else ON_EVERY_BOARD:
        with pytest.raises(KernelError, match=FAULTS[choice]):
            run(choice)


def test_statics_last_from_layer_to_layer(machine, capsys):
    assert machine[1](20) == [20, 0, 1, 0, 0]
    assert "layer 1" in capsys.readouterr().err


def test_each_call_for_scratch_gets_aligned_memory_of_its_own(machine):
    assert machine[1](21) == [21, 7, 0, 0, 0]


def test_a_run_has_aligned_tensors_and_allows_a_stray_read_that_changes_nothing(tmp_path):
    kernel, x = c_kernel(tmp_path, SOURCE, flags=["-O0"]), np.outer([1, 2, 10], np.ones(5)).astype(np.int8)
    (y,) = micro_rt.run(two_additions(), [x], kernels={0: kernel})
    assert y.tolist() == [[2] * 5, [3] * 5, [11, 1, 11, 11, 11]]


def test_a_kernel_may_ask_to_read_ahead_but_not_to_write_there(tmp_path):
    kernel, x = c_kernel(tmp_path, SOURCE, flags=["-O0", "-DMICRO_RT_READ_AHEAD=16"]), np.ones((1, 5), np.int8)
    assert micro_rt.run(two_additions(), [x], kernels={0: guarded(kernel)})[0].tolist() == [[2] * 5]
    with pytest.raises(KernelError, match=FAULTS[3]):
        micro_rt.run(two_additions(), [3 * x], kernels={0: guarded(kernel)})


def test_a_kernel_may_ask_for_aligned_tensors(tmp_path):
    kernel, x = c_kernel(tmp_path, SOURCE, flags=["-O0", "-DMICRO_RT_ALIGNMENT=16"]), np.full((1, 5), 10, np.int8)
    assert micro_rt.run(two_additions(), [x], kernels={0: guarded(kernel)})[0].tolist() == [[11, 1, 11, 11, 11]]


def test_the_tables_of_the_int16_softmax(tmp_path):
    """They run from exp(-10) to 1, and from 1 / (1 + 0) to 1 / (1 + 1), in Q0.15."""
    source = """#include "micro_rt_kernel.h"
    int kernel(const micro_rt_layer *l, const void *const inputs[], void *const outputs[]) {
        const int16_t *reciprocals = l->one_over_one_plus_x_lut;
        const int16_t ends[] = {l->exp_lut[0], l->exp_lut[512], reciprocals[0], reciprocals[512]};
        return memcpy(outputs[0], ends, sizeof ends), 0;
    }"""
    model = build(layer("SOFTMAX", [tensor("int16", (1, 4), 0.001)], tensor("int16", (1, 4), 2**-15), beta=1.0))
    (ends,) = micro_rt.run(
        model, [np.zeros((1, 1, 4), np.int16)], kernels={0: c_kernel(tmp_path, source, flags=["-O0"])}
    )
    assert ends.ravel().tolist() == [2, 32767, 32767, 16384]


COUNTED = r"""
#ifdef __riscv
__asm__(".globl kernel\nkernel: addi sp, sp, -48\n sw a0, 0(sp)\n lw a0, 0(a2)\n sb zero, 0(a0)\n li a1, 1000\n"
        "1: addi a1, a1, -1\n bnez a1, 1b\n li a0, 0\n addi sp, sp, 48\n ret");
#else
__asm__(".syntax unified\n.globl kernel\n.thumb_func\nkernel: sub sp, #48\n str r0, [sp]\n ldr r2, [r2]\n movs r0, #0\n"
        "strb r0, [r2]\n movs r1, #250\n1: subs r1, #1\n .rept 6\n nop\n .endr\n"
        "bne 1b\n add sp, #48\n bx lr");
#endif
"""


@pytest.mark.parametrize("cpu", ["cortex-m0plus", "cortex-m7", "cortex-m55", "rv32imafc"])
def test_instructions_and_stack_are_exact(cpu, tmp_path):
    """Both functions have a loop of 2,000 instructions, and 8 around it."""
    model = build(layer("RELU", [tensor("int8", (1,), 1.0)], tensor("int8", (1,), 1.0)))
    kernel, x = c_kernel(tmp_path, COUNTED, cpu, ["-O0"]), np.zeros((7, 1), np.int8)
    report = micro_rt.compare_kernel(kernel, "RELU", model, [x], target=f"tflm@{cpu}")
    assert (report.match, report.instructions, report.stack_bytes) == (True, 2008, 48)
