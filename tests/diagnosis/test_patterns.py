"""Errors that are put into chosen elements, and the pattern that is then stated."""

import numpy as np
import pytest

from micro_rt.bundles.layers import Place
from micro_rt.diagnosis.patterns import patterns_in
from micro_rt.model.builder import tensor
from tests.support.boards import codes

IMAGE = (1, 6, 7, 10)


def described(expected, actual, width=None):
    place = Place(tensor(expected.dtype.name, expected.shape[1:]), 0, "CONV_2D")
    rows = (each.reshape(len(each), -1)[:, :width] for each in (actual, expected))
    return {each.name: each.sentence for each in patterns_in(place, np.arange(len(actual)), *rows)}


def spoiled(index, shape=IMAGE, count=1):
    expected = codes(0, count, *shape) // 2
    actual = expected.copy()
    actual[index] += codes(1, *actual[index].shape) // 4 | 1
    return expected, actual


@pytest.mark.parametrize(
    ("index", "shape", "name", "words"),
    [
        (np.s_[..., 1::2], IMAGE, "odd-channels", "All 210 wrong elements are in odd channels."),
        (np.s_[..., ::2], (1, 40), "even-channels", "even channels"),
        (np.s_[..., 3::4], IMAGE, "odd-channels", "every 4th from channel 3"),
        (np.s_[..., 8:], IMAGE, "last-channels", "the last 2 of 10 channels, the tail of each row"),
        (np.s_[..., -1], (9, 5), "last-channels", "the last column"),
        (np.s_[..., [2, 7]], IMAGE, "some-channels", "channels 2, 7 of 10"),
        (np.s_[:, :, -1], IMAGE, "last-rows", "the last row."),
        (np.s_[:, :, -1], (1, 9, 5), "last-rows", "the last row."),
        (np.s_[:, :, :2], IMAGE, "first-rows", "the first 2 of 6 rows"),
        (np.s_[..., -1, :], IMAGE, "last-columns", "the last column"),
        (np.s_[:, :, np.pad(np.zeros((4, 5), bool), 1, constant_values=True)], IMAGE, "border", "the border, 1 deep"),
        (np.s_[..., 30:50], (1, 100), "stretch", "from 30 to 49 of 100"),
    ],
)
def test_where_the_errors_lie(index, shape, name, words):
    found = described(*spoiled(index, shape))
    assert list(found) == [name]
    assert words in found[name]


@pytest.mark.parametrize(
    ("change", "name", "words"),
    [
        (lambda x: x - (x % 3 == 0), "offset", "are one step low"),
        (lambda x: x + 5, "offset", "are 5 steps high"),
        (lambda x: np.where(x % 3 == 0, 127, x), "stuck", "stuck at 127, a limit of int8"),
        (lambda x: np.maximum(x, 0), "stuck", "stuck at 0"),
        (lambda x: x + (x % 7 == 0) - (x % 7 == 1), "rounding", "off by one step"),
        (lambda x: x - np.abs(x) // 2, "one-sided", "too low, by up to 32"),
        (lambda x: np.full_like(x, -128), "constant", "every element is -128"),
        (lambda x: x[[0, 0, 0]], "constant", "all 3 inferences give the same"),
    ],
)
def test_what_the_wrong_elements_hold(change, name, words):
    expected = codes(0, 3, *IMAGE) // 2
    found = described(expected, change(expected).astype(np.int8))
    assert list(found) == [name]
    assert words in found[name]


def test_floats_that_are_off_in_their_last_bits():
    expected = codes(0, 1, 1, 50) / np.float32(7)
    assert "last bits" in described(expected, np.nextafter(expected, np.roll(expected, 1)))["rounding"]


def test_which_vectors_differ():
    assert "from 9 on" in described(*spoiled(np.s_[9:], (1, 6), 20))["from-a-vector-on"]
    assert list(described(*spoiled(np.s_[1::2], (1, 6), 20))) == ["every-other-vector"]


def test_what_a_partial_dump_leaves_out_is_not_taken_to_be_right():
    assert described(*spoiled(np.s_[:]), width=70) == {}


def test_errors_at_random_hardly_ever_form_a_pattern():
    random, found = np.random.default_rng(0), 0
    for shape in [IMAGE, (1, 10), (8, 12)] * 100:
        chosen = random.random((1, *shape)) < random.choice([0.005, 0.05, 0.3, 0.9])
        expected = random.integers(-60, 60, chosen.shape, np.int8)
        actual = expected + chosen * random.integers(-30, 30, chosen.shape, np.int8)
        found += bool((actual != expected).any() and described(expected, actual))
    assert found <= 6
