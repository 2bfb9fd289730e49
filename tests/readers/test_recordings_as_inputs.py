"""Sound in any sample format, and recordings that are longer than the input."""

import struct

import numpy as np
import pytest
import soundfile

from micro_rt.errors import InputError
from tests.support.input_files import npy, read, tensor, wav, written

SAMPLES = [-32768, -256, 512, 32512]
"""Multiples of 256, which every format holds exactly."""
INT16, FLOAT = tensor(kind="int16"), tensor(kind="float32")
RAMP = list(range(11))


@pytest.fixture
def load(tmp_path):
    def load(data, target, name="a.wav", **options):
        (tmp_path / name).write_bytes(data)
        inputs = read([tmp_path / name], target, **options)
        return inputs.arrays[0].reshape(-1, target.size).tolist(), inputs.notes[0]

    return load


def riff(tag, bits, samples):
    header = struct.pack("<4sIHHIIHH", b"fmt ", 16, tag, 1, 8000, 1000 * bits, bits // 8, bits)
    body = b"WAVE" + header + b"data" + struct.pack("<I", len(samples)) + samples
    return b"RIFF" + struct.pack("<I", len(body)) + body


def pcm24(samples):
    return riff(1, 24, b"".join(each.to_bytes(3, "little", signed=True) for each in samples))


def encoded(container, subtype):
    return written(lambda file: soundfile.write(file, np.int16(SAMPLES), 8000, subtype, format=container))


FORMATS = {
    "8": riff(1, 8, bytes(each // 256 + 128 for each in SAMPLES)),
    "16": wav(SAMPLES),
    "24": pcm24([256 * each for each in SAMPLES]),
    "32": wav([65536 * each for each in SAMPLES], width=4),
    "float": riff(3, 32, (np.float32(SAMPLES) / 32768).tobytes()),
    "double": riff(3, 64, (np.float64(SAMPLES) / 32768).tobytes()),
    "extensible": encoded("WAVEX", "PCM_24"),
    "rf64": encoded("RF64", "PCM_16"),
    "flac": encoded("FLAC", "PCM_16"),
    "aiff": encoded("AIFF", "PCM_16"),
}


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_same_samples_whatever_its_name(load, form):
    assert load(FORMATS[form], INT16, "a.bin")[0] == [SAMPLES]
    assert load(FORMATS[form], FLOAT)[0] == [[each / 32768 for each in SAMPLES]]


def test_mu_law_expands_as_in_g711(load):
    assert load(riff(7, 8, b"\xff\x00\x80\xfe"), INT16)[0] == [[0, -32124, 32124, 8]]


def test_finer_samples_are_rounded_with_a_note_or_kept_by_a_wide_input(load):
    fine = [127, 129, -1000, 2**23 - 1]
    values, note = load(pcm24(fine), INT16)
    assert values == [[0, 1, -4, 32767]]
    assert "rounded and clipped to 16-bit" in note
    assert load(pcm24(fine), tensor(kind="int32"))[0] == [fine]


def test_the_codes_of_8_bit_sound(load):
    assert load(FORMATS["8"], tensor(), values="codes")[0] == [[-128, -1, 2, 127]]
    assert load(FORMATS["8"], tensor(kind="uint8"), values="codes")[0] == [[0, 127, 130, 255]]


@pytest.mark.parametrize(
    ("hop", "starts", "said"),
    [
        (None, [0, 4], "hop of 4 (0.25 ms); left over at the end and not used: 3 samples"),
        ("3", [0, 3, 6], "hop of 3 (0.1875 ms); left over at the end and not used: 1 sample"),
        ("0.125ms", [0, 2, 4, 6], "hop of 2 (0.125 ms); left over at the end and not used: 1 sample"),
        ("7", [0, 7], "frames of 4 samples with a hop of 7 (0.4375 ms)"),
    ],
)
def test_a_long_recording_becomes_frames(load, hop, starts, said):
    values, note = load(wav(RAMP), INT16, hop=hop)
    assert values == [RAMP[start : start + 4] for start in starts]
    assert note.endswith(said)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.wav", wav(range(8), channels=2)),
        ("a.npy", npy(np.arange(8).reshape(4, 2))),
        ("a.pcm", np.int16(range(8)).tobytes()),
        ("a.csv", b"timestamp,x,y\n0,0,1\n16,2,3\n32,4,5\n48,6,7\n"),
    ],
)
def test_a_hop_counts_samples_of_all_channels(load, name, data):
    values, _ = load(data, tensor((1, 2, 2), "int16"), name, hop="1")
    assert values == [[0, 1, 2, 3], [2, 3, 4, 5], [4, 5, 6, 7]]


def test_the_limit_counts_the_bytes_that_samples_and_frames_take(load, monkeypatch):
    """The file has 244 bytes, and its 49 frames 392."""
    data, target = riff(1, 16, bytes(200)), tensor((1, 4), "int16")
    monkeypatch.setenv("MICRO_RT_MAX_FILE_BYTES", "392")
    assert load(data, target, hop="2")[0] == [[0] * 4] * 49
    with pytest.raises(InputError, match="97 frames: 776 bytes"):
        load(data, target, hop="1")


def test_frames_do_not_span_files(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.wav").write_bytes(wav(range(6)))
    inputs = read([tmp_path], INT16)
    assert inputs.arrays[0].tolist() == [[[0, 1, 2, 3]]] * 2
    assert inputs.notes[0].endswith("at the ends and not used: 4 samples")


def test_a_file_that_was_cut_short_says_so(load):
    assert "ends before the length that its header states" in load(wav(RAMP)[:-4], INT16)[1]


@pytest.mark.parametrize(
    ("data", "target", "options", "message"),
    [
        (wav(range(3)), INT16, {}, "3 samples, and the input takes 4"),
        (wav([]), INT16, {}, "0 samples"),
        (wav(range(8), channels=2), INT16, {}, "stereo.*Mix it down to mono"),
        (wav(range(20)), tensor((1, 3, 2, 1), "float32"), {}, "features such as MFCC"),
        (wav(RAMP), INT16, {"hop": "0"}, "whole number, from 1"),
        (wav(RAMP), INT16, {"hop": "0.1ms"}, "1.6 samples"),
        (wav(RAMP), INT16, {"hop": "half"}, "--hop takes"),
        (npy(RAMP), INT16, {"hop": "1ms", "name": "a.npy"}, "no sample rate"),
        (npy(np.zeros((5, 3), int)), INT16, {"hop": "1", "name": "a.npy"}, r"shape is \(5, 3\)"),
        (riff(3, 32, np.float32([0, np.nan, 0, 0]).tobytes()), INT16, {}, "is nan"),
        (b"RIFF\0\0\0\0WAVE", INT16, {}, "cannot be read as a WAV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused(load, data, target, options, message):
    with pytest.raises(InputError, match=message):
        load(data, target, **options)
