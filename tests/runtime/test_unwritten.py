"""Elements that a kernel leaves unwritten: models that drop them run, and nothing makes values of them."""

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from tests.support.audio_models import masked_by_flag, sliced
from tests.support.bits import assert_same_bits
from tests.support.commands import cli, saved
from tests.support.paths import GOLDEN

SPECTRA = [np.arange(1, 25, dtype=np.int16).reshape(3, 8)]
SAMPLES = [np.arange(1, 17, dtype=np.int16).reshape(4, 4)]
FRONT_END = GOLDEN / "models" / "audio_front_end.tflite"


def energy():
    """It writes bins 1 and 2 of four."""
    return layer("SignalEnergy", [tensor("int16", (8,))], tensor("uint32", (4,)), start_index=1, end_index=3)


def framer():
    """The first vector gets only its second frame."""
    outputs = [tensor("int16", (2, 4)), tensor("bool", ())]
    return layer("SignalFramer", [tensor("int16", (4,))], outputs, frame_size=4, frame_step=2, prefill=False)


def ints(*values):
    return constant("int32", values)


def after_energy(name, *operands, shape=(4,), **options):
    first, signed = energy(), tensor("int32", (4,))
    return [
        first,
        layer("CAST", first.outputs, signed),
        layer(name, [signed, *operands], tensor("int32", shape), **options),
    ]


def after_framer(name, *operands, shape=(2, 4), **options):
    first = framer()
    return [first, layer(name, [first.outputs[0], *operands], tensor("int16", shape), **options)]


def filter_bank(weights, unweights):
    first, runs = energy(), [constant("int16", each) for each in ([0, 1, 2], [0, 1, 2], [1, 1, 2])]
    inputs = [*first.outputs, constant("int16", weights), constant("int16", unweights), *runs]
    return [first, layer("SignalFilterBank", inputs, tensor("uint64", (2,)), num_channels=2)]


def first_vector(*masks):
    """The masks of the first vectors. The later ones have none."""
    return np.concatenate([masks, np.zeros((len(SAMPLES[0]) - len(masks), *np.shape(masks[0])))]).astype(bool)


CHAINS = {
    "elementwise": (after_energy("ADD", ints(5)), [1, 0, 0, 1]),
    "broadcast": (after_energy("ADD", constant("int32", [[1], [2]]), shape=(2, 4)), [[1, 0, 0, 1]] * 2),
    "times zero": (after_energy("MUL", ints(0, 1, 2, 3)), [0, 0, 0, 1]),
    "reversed": (after_energy("STRIDED_SLICE", ints(2), ints(-5), ints(-1), shape=(3,)), [0, 0, 1]),
    "padded": (after_energy("PAD", constant("int32", [[1, 0]]), shape=(5,)), [0, 1, 0, 0, 1]),
    "bank avoids them": (filter_bank([9, 2, 3, 0], [0, 4, 9, 9]), [0, 0]),
    "bank reads one": (filter_bank([9, 2, 3, 1], [0, 4, 9, 9]), [0, 1]),
    "window": (
        after_framer("SignalWindow", constant("int16", [1, 2, 3, 4]), shift=0),
        first_vector([[1] * 4, [0] * 4]),
    ),
    "rows": (after_framer("SignalRfft", shape=(2, 6), T=7, fft_length=4), first_vector([[1] * 6, [0] * 6])),
    "transposed": (after_framer("TRANSPOSE", ints(1, 0), shape=(4, 2)), first_vector([[1, 0]] * 4)),
    "state": (
        after_framer("SignalDelay", delay_length=3),
        first_vector([[0, 0, 0, 1], [0] * 4], [[1, 1, 1, 0], [0] * 4]),
    ),
    "sums in state": (after_framer("SignalOverlapAdd", shape=(2,), T=7, frame_step=1), first_vector([1, 1], [1, 1])),
}


@pytest.mark.parametrize("name", CHAINS)
def test_the_mask_follows_them_and_the_rest_is_what_the_wheel_gives(name, wheels):
    layers, mask = CHAINS[name]
    inputs, last = SPECTRA if layers[0].custom_code == "SignalEnergy" else SAMPLES, layers[-1].outputs[0]
    ignoring = link(subgraph(*layers, outputs=layers[0].inputs))
    ours = micro_rt.trace(ignoring, inputs)[ignoring.main.operators[-1].outputs[0]]
    mask = np.broadcast_to(mask, ours.shape).astype(bool)
    np.testing.assert_array_equal(np.ma.getmaskarray(ours), mask)
    exposing = link(subgraph(*layers, outputs=[last]))
    (theirs,) = wheels.run("tflm", exposing.source, inputs)
    np.testing.assert_array_equal(np.asarray(ours)[~mask], theirs[~mask])
    if mask.any():
        with pytest.raises(micro_rt.UndefinedResultError, match=rf"layer 0 \({layers[0].custom_code}\).* unwritten"):
            micro_rt.run(exposing, inputs)


@pytest.mark.parametrize("first", [energy(), framer()], ids=["energy", "framer"])
def test_the_wheel_does_leave_them_to_the_arena(first, wheels):
    model, inputs = build(first), SPECTRA if first.custom_code == "SignalEnergy" else SAMPLES
    result = wheels.run("tflm", model.source, inputs)
    assert wheels.instability("tflm", result, model.source, inputs) == "depends on memory"


@pytest.mark.parametrize("engine", ["reference", "jit"])
def test_generated_code_does_not_lose_them(engine):
    first, real, total = framer(), tensor("float32", (2, 4)), tensor("float32", (2, 4))
    layers = [first, layer("CAST", first.outputs[:1], real), layer("ADD", [real, real], total)]
    with pytest.raises(micro_rt.UndefinedResultError, match="element 0 of the model's output"):
        micro_rt.run(build(*layers), SAMPLES, engine=engine)
    choice = layer("SELECT_V2", [first.outputs[1], total, constant("float32", 7)], tensor("float32", (2, 4)))
    (output,) = micro_rt.run(build(*layers, choice), SAMPLES, engine=engine)
    assert output[:2, 0].tolist() == [[7, 7, 7, 7], [6, 8, 10, 12]]


def branching(first, condition, *layers):
    """IF passes the frames on, or else gives sevens."""
    frames, result = first.outputs[0], tensor("int16", (2, 4))
    x, y, unused, sevens = (tensor("int16", (2, 4)) for _ in range(4))
    return link(
        subgraph(
            first, *layers, layer("IF", [condition, frames], result, then_subgraph_index=1, else_subgraph_index=2)
        ),
        subgraph(layer("RESHAPE", [x, ints(2, 4)], y)),
        subgraph(layer("RESHAPE", [constant("int16", [7] * 8), ints(2, 4)], sevens), inputs=[unused]),
    )


def test_a_branch_may_ignore_them(wheels):
    first = framer()
    model = branching(first, first.outputs[1])
    assert_same_bits(micro_rt.run(model, SAMPLES), wheels.run("tflm", model.source, SAMPLES))


def test_a_branch_may_not_return_them():
    first, negated = framer(), tensor("bool", ())
    with pytest.raises(micro_rt.UndefinedResultError, match=r"layer 0 \(SignalFramer\)"):
        micro_rt.run(branching(first, negated, layer("LOGICAL_NOT", first.outputs[1:], negated)), SAMPLES)


def test_a_variable_keeps_them_for_the_next_vector():
    first, handle, earlier = framer(), tensor("resource", ()), tensor("int16", (2, 4))
    layers = [
        first,
        layer("VAR_HANDLE", [], handle, shared_name="frames"),
        layer("READ_VARIABLE", [handle], earlier),
        layer("ASSIGN_VARIABLE", [handle, first.outputs[0]], []),
    ]
    model = link(subgraph(*layers, outputs=[earlier]))
    assert not micro_rt.run(model, [SAMPLES[0][:1]])[0].any()
    with pytest.raises(micro_rt.UndefinedResultError, match=r"layer 0 \(SignalFramer\)"):
        micro_rt.run(model, SAMPLES)


@pytest.mark.parametrize(("name", "reason"), [("GATHER", "an index"), ("DIV", "can fail on it")])
def test_they_may_not_steer_a_kernel_even_if_its_result_is_dropped(name, reason):
    first, signed, table = (
        energy(),
        tensor("int32", (4,)),
        constant("float32" if name == "GATHER" else "int32", [1] * 4),
    )
    layers = [first, layer("CAST", first.outputs, signed), layer(name, [table, signed], tensor(table.type, (4,)))]
    with pytest.raises(micro_rt.UndefinedResultError, match=reason):
        micro_rt.run(link(subgraph(*layers, outputs=first.inputs)), SPECTRA)


def test_the_error_names_the_layer_that_the_output_depends_on():
    harmless, guilty = framer(), energy()
    model = link(subgraph(guilty, harmless, masked_by_flag(*harmless.outputs), outputs=guilty.outputs))
    with pytest.raises(micro_rt.UndefinedResultError, match=r"layer 0 \(SignalEnergy\)"):
        micro_rt.run(model, [SPECTRA[0], SAMPLES[0][:3]])


def test_a_bundle_holds_neither_values_nor_checksums_of_them(tmp_path):
    manifest = cli("golden", FRONT_END, "-o", tmp_path, "--layers", "--glue", "--effort", 0, "--json").json
    (left_out,) = (each for each in manifest["layers"] if each["crc32"] is None)
    assert left_out["name"] == "energy"
    with np.load(tmp_path / "vectors.npz") as archive:
        assert f"tensor/{left_out['tensor']}" not in archive
    header, glue = ((tmp_path / name).read_text() for name in ("golden_layers.h", "golden_glue.cc"))
    assert ('"layer 2"' in header, '"layer 3"' in header) == (True, False)
    assert "operators.AddFilterBankSquareRoot()" in glue
    assert 'FindOp("SignalRfft")' in glue
    assert "MATCH" in cli("check", tmp_path).out


@pytest.mark.parametrize("first", [energy(), framer()], ids=["energy", "framer"])
def test_a_cut_layer_gives_its_bundles_values_in_a_used_arena(first, tmp_path, wheels):
    rest = sliced(*first.outputs, 1, 3) if len(first.outputs) == 1 else [masked_by_flag(*first.outputs)]
    cli("cut", saved(build(first, *rest), tmp_path), "--layer", 0, "-o", tmp_path / "cut")
    model = micro_rt.load(tmp_path / "cut" / "model.tflite")
    with np.load(tmp_path / "cut" / "vectors.npz") as archive:
        inputs, outputs = ([archive[key] for key in archive if key.startswith(kind)] for kind in ("input", "output"))
    assert outputs[0].any()
    assert_same_bits(outputs, wheels.run("tflm", model.source, inputs))
    assert wheels.instability("tflm", outputs, model.source, inputs) is None


def test_explain_gives_them_no_value():
    assert "real**2" in cli("explain", FRONT_END, "--layer", 3).out
    assert "no defined value" in cli("explain", FRONT_END, "--layer", 3, "--index", 0, expect=3).err


def test_inspect_says_whether_they_reach_an_output(tmp_path):
    def inspected(*layers, flags=(), expect=0):
        return cli("inspect", saved(build(*layers), tmp_path), *flags, expect=expect)

    always = inspected(energy(), flags=["--json"], expect=3).json
    assert not always["runs"]
    assert "element 0 of the model's output" in always["refusals"][0]["message"]
    assert "some inputs only" in inspected(*after_energy("MUL", tensor("int32", (4,)))).out
    assert "runs this model, with" in inspected(*after_energy("SLICE", ints(1), ints(2), shape=(2,))).out
