"""Models and errors cross process boundaries, and importing micro_rt leaves other packages as they are."""

import copy
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import micro_rt
from micro_kernels.status import Status
from micro_rt import errors
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.model.writer import serialize

X = tensor("float32", (3,))
ERRORS = [each for each in vars(errors).values() if getattr(each, "__module__", "") == errors.__name__]


def adding():
    return build(layer("ADD", [X, constant("float32", [1, 2, 3])], tensor("float32", (3,))))


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_of_a_used_model_is_the_same_graph_and_read_only(copied):
    y, z = tensor("int8", (3,), 0.5), tensor("int8", (3,), 0.5)
    model = build(layer("Mix", [X, constant("int4", [1, -2, 3], 0.25)], y, band={"low": 1}), layer("ADD", [y, y], z))
    assert model.inputs
    assert model.main.readers
    twin = copied(model)
    assert serialize(twin) == twin.source == model.source
    assert twin.inputs[0] is twin.main.tensors[0]
    weights, (mix, add) = twin.main.tensors[1], twin.main.operators
    assert not weights.data.flags.writeable
    assert not weights.scales.flags.writeable
    for mapping in (mix.options, mix.options["band"], add.options, twin.metadata):
        with pytest.raises(TypeError):
            mapping["low"] = 2


def test_a_process_pool_takes_models_and_returns_results_and_errors():
    x = np.float32([[10, 20, 30]])
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result = pool.submit(micro_rt.run, adding(), [x], target="tflm")
        refusal = pool.submit(micro_rt.run, build(layer("Mix", [X], tensor("float32", (3,)))), [x], target="tflm")
        assert result.result()[0].tolist() == [[11, 22, 33]]
        assert isinstance(refusal.exception(), micro_rt.StatusError)
        assert refusal.exception().status is Status.UNSUPPORTED_OP


@pytest.mark.parametrize("kind", ERRORS)
def test_an_error_survives_pickling(kind):
    error = kind("why", Status.NO_QUANTIZATION) if kind is errors.StatusError else kind("why")
    twin = pickle.loads(pickle.dumps(error))
    assert (type(twin), str(twin), vars(twin)) == (kind, "why", vars(error))


def test_star_imports_from_the_schema_work_after_importing_micro_rt():
    program = "from micro_rt import load\nfrom circle_schema.v0_10.circle.GRUOptions import *\nGRUOptionsT()"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
