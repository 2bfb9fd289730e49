"""The life cycle and the statuses of ``OMInterpreter``."""

import numpy as np
import pytest

from micro_rt import HazardWarning, InputError, Interpreter, ModelError, Status, StatusError, UndefinedResultError
from micro_rt.model.builder import build, layer, tensor
from tests.support.recurrent_models import float_svdf
from tests.support.stateful_models import running_total


def unary(name="ABS", type_name="float32", output_shape=(2, 3)):
    return build(layer(name, [tensor(type_name, (2, 3))], tensor(type_name, output_shape)))


def imported(model, target="onert-micro", engine="auto"):
    interpreter = Interpreter(target, engine=engine)
    assert interpreter.import_model(model.source) is Status.OK
    return interpreter


def infer(interpreter, value):
    assert interpreter.allocate_inputs() is Status.OK
    interpreter.input_data(0)[...] = value
    assert interpreter.run() is Status.OK
    return interpreter.output_data(0)


def test_statuses_have_the_values_of_onert_micro():
    assert [status.value for status in Status] == list(range(13))
    named = Status.OK, Status.UNSUPPORTED_OP, Status.MODEL_NOT_IMPORT, Status.FAILED_CHECK_CONDITION
    assert named == (0, 4, 6, 7)


@pytest.mark.parametrize("method", ["run", "reset", "allocate_inputs"])
def test_nothing_works_before_import(method):
    assert getattr(Interpreter(), method)() is Status.MODEL_NOT_IMPORT


def test_a_query_before_import_raises_the_status():
    with pytest.raises(StatusError) as caught:
        Interpreter().input_data(0)
    assert caught.value.status is Status.MODEL_NOT_IMPORT


def test_one_import_serves_many_inferences_and_leaves_earlier_outputs_alone():
    interpreter, outputs = imported(unary()), []
    for value in (-1.5, 2.5):
        outputs.append(infer(interpreter, value))
        assert interpreter.reset() is Status.OK
    assert [each.tolist() for each in outputs] == [[[1.5] * 3] * 2, [[2.5] * 3] * 2]


def test_sizes_count_elements():
    interpreter = imported(unary())
    assert (interpreter.number_of_inputs(), interpreter.number_of_outputs()) == (1, 1)
    assert (interpreter.input_size(0), interpreter.output_size(0)) == (6, 6)


@pytest.mark.parametrize("method", ["input_data", "output_data", "input_size", "output_size"])
@pytest.mark.parametrize("position", [-1, 1])
def test_a_position_must_exist(method, position):
    with pytest.raises(InputError, match="the model has 1"):
        getattr(imported(unary()), method)(position)


def test_run_frees_the_inputs_and_asking_for_one_allocates_them():
    interpreter = imported(unary())
    infer(interpreter, -1)
    with pytest.raises(UndefinedResultError, match="run frees them"):
        interpreter.run()
    interpreter.input_data(0)[...] = -4
    assert interpreter.run() is Status.OK
    assert np.all(interpreter.output_data(0) == 4)


@pytest.mark.parametrize("free", [Interpreter.run, Interpreter.reset, Interpreter.allocate_inputs])
def test_a_freed_input_stays_the_callers_but_is_not_filled_in_vain_without_a_warning(free):
    interpreter = imported(unary())
    held = interpreter.input_data(0)
    assert free(interpreter) is interpreter.allocate_inputs() is Status.OK
    held[...] = -4
    with pytest.warns(UserWarning, match="input 0 was all zeros"):
        interpreter.run()
    interpreter.input_data(0)[...] = held
    assert interpreter.run() is Status.OK
    assert np.all(interpreter.output_data(0) == 4)


def test_outputs_exist_from_run_until_reset():
    interpreter = imported(unary())
    with pytest.raises(InputError, match="no outputs"):
        interpreter.output_data(0)
    infer(interpreter, 1)
    interpreter.reset()
    with pytest.raises(InputError, match="no outputs"):
        interpreter.output_data(0)


@pytest.mark.parametrize(
    ("model", "status"),
    [(unary("HARD_SWISH"), Status.UNSUPPORTED_OP), (unary(output_shape=(2, 4)), Status.FAILED_CHECK_CONDITION)],
)
def test_a_refused_import_has_a_reason_and_replaces_the_earlier_model(model, status):
    interpreter = imported(unary())
    assert interpreter.import_model(model.source) is status
    assert "layer 0" in interpreter.reason
    assert interpreter.run() is Status.MODEL_NOT_IMPORT


def test_a_type_without_a_kernel_passes_import_and_fails_in_run():
    interpreter = imported(unary(type_name="int32"))
    interpreter.allocate_inputs()
    assert interpreter.run() is Status.UNSUPPORTED_TYPE
    assert "int32" in interpreter.reason


def test_bytes_that_are_no_model_raise():
    with pytest.raises(ModelError):
        Interpreter().import_model(b"\x00\x01\x02")


@pytest.mark.parametrize("engine", ["reference", "jit"])
def test_state_carries_until_reset(engine):
    interpreter = imported(running_total(), "tflm", engine)
    assert [infer(interpreter, value).item() for value in (1, 2, 4)] == [101, 103, 107]
    interpreter.reset()
    assert [infer(interpreter, value).item() for value in (5, 1)] == [105, 106]


def test_nothing_survives_a_run_on_onert_micro():
    interpreter = imported(float_svdf())
    for value in (1, 2):
        with pytest.warns(HazardWarning, match="Q11"):
            assert infer(interpreter, value).item() == value
