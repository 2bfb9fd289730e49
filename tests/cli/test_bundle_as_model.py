"""`explain` and `cut` take a bundle in place of a model."""

import json

import numpy as np
import pytest

from tests.support.commands import cli, contents
from tests.support.paths import MODELS

TARGET = "cmsis-nn@cortex-m4+single-rounding"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole") / "bundle"
    cli("golden", MODELS / "one_weight.tflite", "-o", folder, "--target", TARGET, "--count=3", "--seed=5", "--effort=0")
    return folder


def stored(folder, key):
    with np.load(folder / "vectors.npz") as archive:
        return archive[key]


def test_explain_uses_the_target_and_the_vectors_of_a_bundle(bundle):
    records = [cli("explain", bundle, "--vector", 2, "--index", at, "--json").json for at in range(6)]
    assert {record["target"] for record in records} == {TARGET}
    assert [record["value"] for record in records] == stored(bundle, "output/0")[2].ravel().tolist()
    assert "the vectors are 0 to 2" in cli("explain", bundle / "manifest.json", "--vector", 3, expect=2).err


def test_flags_go_before_what_the_bundle_brings(bundle):
    outcome = cli("explain", bundle, "--target", "litert-ref", "--input", MODELS / "one_weight_input.npy")
    assert "Target: litert-ref" in outcome.out
    assert "of your inputs" in outcome.out


@pytest.mark.parametrize(("flags", "count"), [([], 3), (["--count", 2], 2), (["--count", 5], 5)])
def test_cut_keeps_the_vectors_of_a_bundle(bundle, tmp_path, flags, count):
    cli("cut", bundle, "-o", tmp_path, *flags)
    whole, cut = (json.loads((each / "manifest.json").read_text()) for each in (bundle, tmp_path))
    assert (cut["target"], cut["count"], cut["origins"][:3]) == (TARGET, count, whole["origins"][:count])
    assert stored(tmp_path, "input/0")[:3].tolist() == stored(bundle, "input/0")[:count].tolist()


def test_a_cut_does_not_replace_the_bundle_that_it_comes_from(bundle):
    before = contents(bundle)
    assert "would overwrite" in cli("cut", bundle, "-o", bundle, expect=2).err
    assert contents(bundle) == before
