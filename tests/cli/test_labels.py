"""`run --labels` and `diff --labels`."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from micro_rt.errors import InputError
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from micro_rt.readers.inputs.labels import read_labels
from tests.support.commands import cli, saved
from tests.support.input_files import npy, npz
from tests.support.mutations import mutations
from tests.support.paths import MODELS

SCORES = [[9, 1, 0], [1, 9, 0], [0, 5, 5], [0, 1, 9], [9, 0, 1]]
LABELS = [0, 1, 2, 2, 1]
NAMES = ["cat", "dog", "eel", "eel", "dog"]
ONE_HOT = np.eye(3)[LABELS]
CLASSES = ["--classes", "cat,dog,eel"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def relu(kind="int8", shape=(1, 3)):
    scale = 1.0 if kind == "int8" else None
    return layer("RELU", [tensor(kind, shape, scale)], tensor(kind, shape, scale))


def run(folder, name, data, *flags, model=None, inputs=SCORES, expect=0):
    np.save("x.npy", inputs)
    (folder / name.split("=")[-1].split(":")[0]).write_bytes(data.encode() if isinstance(data, str) else data)
    return cli("run", saved(model or build(relu()), folder), "--input=x.npy", "--labels", name, *flags, expect=expect)


def lines(pattern, values=LABELS):
    return "".join(pattern.format(value, at=at) + "\n" for at, value in enumerate(values))


FILES = {
    "numbers.npy": npy(LABELS, "u1"),
    "column.npy": npy(np.reshape(LABELS, (5, 1)), "f4"),
    "one-hot.npy": npy(ONE_HOT),
    "set.npz": npz(x_test=SCORES, y_test=LABELS),
    "both.npz:y_test": npz(y_train=[0] * 5, y_test=ONE_HOT),
    "bytes.bin": bytes(LABELS),
    "lines.txt": lines("{}"),
    "savetxt.txt": lines("{:.18e}"),
    "windows.txt": lines("{}").replace("\n", "\r\n").encode("utf-16"),
    "row.csv": "0,1,2,2,1",
    "printed.txt": "[0 1 2\n 2 1]",
    "headed.csv": "Test set\n\ndigit\n" + lines("{}") + "End of file\n",
    "series.csv": ",0\n" + lines("{at},{}"),
    "indexed.csv": lines("{at},{}"),
    "files.csv": lines("clip{at}.wav,{}"),
    "data.csv": "a;b;Label\n" + lines("0,5;{at};{},0"),
    "named.csv:digit": "digit,a\n" + lines("{},{at}"),
    "numbered.csv:3": lines("clip{at}.wav,3,{}"),
    "one-hot.csv": "cat,dog,eel\n" + lines("{0[0]},{0[1]},{0[2]}", ONE_HOT),
    "dummies.csv": "0,1,2\n" + lines("{0[0]},{0[1]},{0[2]}", ONE_HOT.astype(bool)),
    "list.json": str(LABELS),
    "records.jsonl": lines('{{"a": {at}, "label": {}}}'),
}


@pytest.mark.parametrize("name", FILES)
def test_labels_in_any_form_give_one_score(folder, name):
    record = run(folder, name, FILES[name], "--json").json
    assert (record["accuracy"], record["confusion"]) == (3 / 5, [[1, 0, 0], [1, 1, 0], [0, 1, 1]])


@pytest.mark.parametrize(
    ("name", "data", "classes"),
    [
        ("a.txt", lines("{}", NAMES), "cat,dog,eel"),
        ("a.npy", npy(NAMES), "names.txt"),
        ("a.csv", "animal\n" + lines("{}", NAMES), "cat, dog, eel"),
        ("a.csv", "file,label\n" + lines("{at}.png,{}", NAMES), "cat,dog,eel"),
        ("a.npy", npy(LABELS), "cat,dog,eel"),
        ("a.npy", npy(np.add(LABELS, 1.0)), "1,2,3"),
    ],
)
def test_classes_give_names_their_order(folder, name, data, classes):
    (folder / "names.txt").write_text("cat\ndog\neel\n")
    assert run(folder, name, data, "--classes", classes, "--json").json["accuracy"] == 3 / 5


def test_a_table_that_names_the_files_is_paired_by_name(folder):
    (folder / "set").mkdir()
    for name, scores in ("v2", [9, 0, 0]), ("v10", [0, 9, 0]), ("v11", [0, 0, 9]):
        np.save(f"set/{name}.npy", scores)
    words = ["run", saved(build(relu()), folder), "--input=set", "--labels=a.csv", "--json"]
    (folder / "a.csv").write_text("file,label\nv10.npy,1\nv11.npy,2\nv2.npy,0\n")
    assert cli(*words).json["accuracy"] == 1
    (folder / "a.csv").write_text("file,label\nv10.npy,1\nv11.npy,2\nv3.npy,0\n")
    assert "no row for set/v2.npy" in cli(*words, expect=2).err


def test_a_damaged_file_gives_labels_or_an_error(folder):
    @settings(max_examples=300)
    @given(st.sampled_from(sorted(FILES)), st.data())
    def check(name, draws):
        data = FILES[name].encode() if isinstance(FILES[name], str) else FILES[name]
        (folder / name.split(":")[0]).write_bytes(draws.draw(mutations(data)))
        with contextlib.suppress(InputError):
            labels, _ = read_labels(name, 5, 3)
            assert labels.shape == (5,)
            assert set(labels) <= {0, 1, 2}

    check()


def test_a_tie_goes_to_the_first_class_and_its_effect_is_said(folder):
    record = run(folder, "a.npy", npy(LABELS), "--json").json
    assert (record["tied_vectors"], record["accuracy_bounds"]) == ([2], [3 / 5, 4 / 5])
    text = run(folder, "a.npy", npy(LABELS), *CLASSES).out
    assert "Accuracy: 60.00% (3 of 5)" in text
    assert "in 1 vector. Other rules give 60.00% to 80.00%" in text
    assert " ".join(text.split()[-15:]) == "cat dog eel cat 1 0 0 dog 1 1 0 eel 0 1 1"


def test_nan_is_no_decision(folder):
    x = tensor("float32", (1, 2))
    model, inputs = build(layer("NEG", [x], tensor("float32", (1, 2)))), [[np.nan, 1], [0, 1]]
    assert run(folder, "a.txt", "0\n0", "--json", model=model, inputs=inputs).json["decisions"] == [-1, 0]
    assert "NaN leaves no decision in 1 vector" in run(folder, "a.txt", "0\n0", model=model, inputs=inputs).out


def test_one_probability_decides_at_a_half(folder):
    model = build(layer("LOGISTIC", [tensor("int8", (1, 1), 0.1)], tensor("int8", (1, 1), 1 / 256, -128)))
    record = run(folder, "a.txt", "0 1 1 0", "--json", model=model, inputs=[-5, 0, 5, 9]).json
    assert (record["decisions"], record["tied_vectors"], record["accuracy"]) == ([0, 0, 1, 1], [1], 0.5)


def test_any_other_single_value_needs_a_threshold(folder):
    single = {"model": build(relu(shape=(1, 1))), "inputs": [0, 2, 4]}
    assert "--threshold" in run(folder, "a.txt", "0 0 1", **single, expect=2).err
    assert run(folder, "a.txt", "0 0 1", "--threshold=3", "--json", **single).json["accuracy"] == 1


def test_an_output_may_be_the_class_itself_and_one_of_several(folder):
    scores = relu()
    chosen = tensor("int32", (1,))
    largest = layer("ARG_MAX", [scores.outputs[0], constant("int32", [1])], chosen, output_type=2)
    model = link(subgraph(scores, largest, outputs=[scores.outputs[0], chosen]))
    assert "--labels 0=FILE" in run(folder, "a.npy", npy(LABELS), model=model, expect=2).err
    assert run(folder, "1=a.npy", npy(LABELS), "--json", model=model).json["decisions"] == [0, 1, 1, 2, 0]


@pytest.mark.parametrize(
    ("name", "data", "flags", "message"),
    [
        ("a.txt", lines("{}", LABELS[:4]), [], "4 labels, and the inputs are 5 vectors"),
        ("a.txt", lines("{}", [0, *LABELS]), [], "6 labels"),
        ("a.txt", lines("{}", ["cat", *NAMES]), CLASSES, "6 labels"),
        ("a.txt", "cat\ndog\neel\n", [], "give it as --classes"),
        ("a.txt", lines("{}", NAMES), [], "which is often cat,dog,eel"),
        ("a.txt", lines("{}", NAMES), ["--classes", "cat,dog,emu"], "vector 2 is 'eel'"),
        ("a.txt", lines("{}", NAMES), ["--classes", "cat,dog"], "needs 3 different names"),
        ("a.npy", npy(np.add(LABELS, 1)), [], "vector 2 is '3', and the classes are 0 to 2"),
        ("a.npy", npy([0, 1, 0.5, 2, 1]), [], "vector 2 is '0.5'"),
        ("a.npy", npy(SCORES), [], "vector 0 is not one-hot"),
        ("a.npy", npy(np.eye(5)), [], "not one-hot for 3 classes"),
        ("a.npz", npz(y_train=LABELS, y_test=LABELS), [], "FILE:KEY"),
        ("a.csv:kind", lines("{at},{}"), [], "no column 'kind'"),
        ("a.npy", npy(LABELS), ["--threshold", "1"], "for a single score"),
        ("a.npy", npy(LABELS), ["-o", "a.npy"], "would overwrite"),
    ],
)
def test_labels_that_do_not_fit_are_refused(folder, name, data, flags, message):
    assert message in run(folder, name, data, *flags, expect=2).err


def test_diff_gives_both_accuracies_and_the_flips():
    """A quarter of 1, 2 is 1, 1 on TFLM and 0, 1 on LiteRT; of 5, 4 it is 2, 1 and 1, 1; 8 gives 2 on both."""
    np.save("x.npy", [[1, 2, 0, 0, 0, 0], [4, 5, 0, 0, 0, 0], [0, 0, 8, 0, 0, 0]])
    np.save("y.npy", [1, 0, 2])
    words = ["diff", MODELS / "one_weight.tflite", "--target=tflm", "--target=litert-ref", "--labels=y.npy"]
    record = cli(*words, "--input=x.npy", "--json", expect=1).json
    assert [target["accuracy"] for target in record["targets"]] == [1 / 3, 1]
    assert record["flips"] == [
        {"vector": 0, "label": 1, "decisions": [0, 1]},
        {"vector": 1, "label": 0, "decisions": [1, 0]},
    ]
    assert "flip: 2, of which 0 to wrong and 2 to right" in cli(*words, "--input=x.npy", expect=1).out
    assert "give --input" in cli(*words, expect=2).err
    assert "leave out" in cli(*words, "--input=x.npy", "--count=2", expect=2).err
