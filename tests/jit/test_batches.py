"""Choosing the engine, threads, and long runs."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import micro_rt
from micro_kernels.status import Status, UndefinedBehaviourError
from micro_rt.jit import compiler
from micro_rt.model.builder import build, layer, tensor
from micro_rt.runtime import scheduling
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute
from tests.support.bits import assert_same_bits
from tests.support.engines import assert_engines_agree
from tests.support.paths import GOLDEN
from tests.support.peak_memory import traced

PATH = str(GOLDEN / "models" / "digits_int8.tflite")


@pytest.fixture
def program():
    """A new one, without a history."""
    return program_for(micro_rt.load(PATH))


def vectors(program, count):
    return [np.random.default_rng(0).integers(-128, 128, (count, *program.model.inputs[0].shape), np.int8)]


def is_generated(program, count, engine="auto"):
    return scheduling.schedule(program, count, program.model.main.outputs, engine, 1).tasks is not program.steps


def test_a_one_off_run_does_not_import_llvmlite_and_no_run_needs_it():
    script = f"""
import sys, numpy, micro_rt
model = micro_rt.load({PATH!r})
x = numpy.arange(40 * model.inputs[0].size).astype("int8").reshape(40, *model.inputs[0].shape)
(expected,) = micro_rt.run(model, [x[:1]])
assert not [name for name in sys.modules if name.startswith(("llvmlite", "micro_rt.jit."))]
sys.modules["llvmlite"] = None
assert (micro_rt.run(model, [x], engine="jit", threads=2)[0][:1] == expected).all()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_auto_compiles_only_for_enough_work(program, monkeypatch):
    monkeypatch.setattr(compiler, "_compiled", {})
    assert not is_generated(program, 1)
    assert not is_generated(program, 100)
    assert any(is_generated(program, 100) for _ in range(1000))
    assert is_generated(replace(program), 10**6)
    assert not is_generated(replace(program), 10**6, "reference")


def test_auto_uses_what_is_compiled(program):
    execute(program, vectors(program, 2), engine="jit")
    assert is_generated(program, 16)


def test_plans_are_kept_but_not_without_bound(program):
    def tasks(keep):
        return scheduling.schedule(program, 16, keep, "jit", 1).tasks

    first = tasks([0])
    assert tasks([0]) is first
    for index in range(1, 10):
        tasks([index])
    assert tasks([0]) is not first


@pytest.mark.parametrize(("count", "threads"), [(0, 2), (1, 4), (15, 1), (16, 1), (17, 2), (100, 3), (100, 10**9)])
def test_any_count_on_any_number_of_threads(program, count, threads):
    assert assert_engines_agree(program, [vectors(program, count)[0][::-1]], threads=threads)


def test_callers_on_several_threads(program):
    inputs = vectors(program, 50)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: execute(program, inputs, engine="jit").outputs[0], range(8)))
    assert_same_bits(results, execute(program, inputs, engine="reference").outputs * 8)


@pytest.mark.parametrize("engine", ["reference", "jit"])
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_the_error_is_that_of_the_first_vector_that_has_one(engine, threads):
    """Vector 21 fails in the last layer, and vector 22 in an earlier one."""

    def failing_on(number):
        def kernel(x, output):
            if (x == 2 * number).any():
                raise UndefinedBehaviourError(f"it met vector {number}")
            output[...] = x
            return Status.OK

        return kernel

    x, doubled, middle, y = (tensor("float32", (1,)) for _ in range(4))
    program = program_for(
        build(layer("ADD", [x, x], doubled), layer("NEG", [doubled], middle), layer("NEG", [middle], y))
    )
    for step, number in zip(program.steps[1:], (22, 21), strict=True):
        program = program.with_calls({step: replace(step.call, kernel=failing_on(number), params=None)})
    with pytest.raises(micro_rt.UndefinedResultError, match=r"layer 2 .* vector 21"):
        execute(program, [np.arange(90, dtype=np.float32)[:, None]], engine=engine, threads=threads)


@pytest.mark.parametrize("threads", [1, 2])
def test_an_interrupt_leaves_the_other_chunks_undone(program, monkeypatch, threads):
    monkeypatch.setattr(scheduling, "_CHUNK_OPERATIONS", 1)
    last, chunks, before = program.steps[-1], [], threading.active_count()

    def counting(x, output):
        chunks.append(len(x))
        return Status.OK

    def interrupt(count):
        raise KeyboardInterrupt

    program = program.with_calls({last: replace(last.call, kernel=counting, params=None)})
    with pytest.raises(KeyboardInterrupt):
        execute(program, vectors(program, 1600), engine="jit", threads=threads, progress=interrupt)
    assert 1 <= len(chunks) <= 2 * threads + 1
    assert threading.active_count() == before


def test_working_memory_does_not_grow_with_the_count(program, monkeypatch):
    monkeypatch.setattr(scheduling, "_CHUNK_OPERATIONS", 256 * program.cost.operations)

    def working_memory(count):
        inputs = vectors(program, count)
        (output,), peak = traced(lambda: execute(program, inputs, engine="jit", threads=1).outputs)
        return peak - output.nbytes

    few, many = map(working_memory, (1024, 10240))
    assert many < 1.2 * few
