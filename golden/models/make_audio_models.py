"""Writes the audio front end, the classifier of whistles and a recording, with what the TFLM wheel outputs for them."""

import json
import wave
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from micro_kernels.primitives.arrays import Array
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.model.graph import Model
from micro_rt.oracles.oracle import Oracle

HERE = Path(__file__).parent
RATE, FRAME, HOP, FFT_LENGTH = 16_000, 480, 320, 512
CHANNELS, FRAMES = 16, 24
CLIP = FRAME + (FRAMES - 1) * HOP
CLASSES = ("noise", "rising", "falling")
INT16 = 7
"""The schema's code for the type."""


def front_end() -> Model:
    """A Hann window, an FFT, triangular mel filters from 300 to 4000 Hz, and a logarithm that spans int8."""
    mels = np.linspace(*np.log1p(np.array([300, 4000]) / 700), CHANNELS + 2)
    edges = np.rint(700 * np.expm1(mels) * FFT_LENGTH / RATE).astype(int)
    widths = np.diff(edges)
    rising = np.concatenate([np.rint(4096 * np.arange(width) / width) for width in widths])
    bank = [constant("int16", each) for each in (4096 - rising, rising, edges[:-1], edges[:-1] - edges[0], widths)]
    hann = constant("int16", np.rint(4095 * np.sin(np.pi * (np.arange(FRAME) + 0.5) / FRAME) ** 2))

    samples, windowed, scaled = (tensor("int16", (FRAME,), name=name) for name in ("samples", "windowed", "scaled"))
    bits, spectrum = tensor("int32", (), name="scale_bits"), tensor("int16", (FFT_LENGTH + 2,), name="spectrum")
    energy, bands = tensor("uint32", (FFT_LENGTH // 2 + 1,), name="energy"), tensor("uint64", (CHANNELS,), name="bands")
    roots, logs = tensor("uint32", (CHANNELS,), name="roots"), tensor("int16", (CHANNELS,), 1 / 64, name="logs")
    return build(
        layer("SignalWindow", [samples, hann], windowed, shift=12),
        layer("SignalFftAutoScale", [windowed], [scaled, bits]),
        layer("SignalRfft", [scaled], spectrum, T=INT16, fft_length=FFT_LENGTH),
        layer("SignalEnergy", [spectrum], energy, start_index=int(edges[0]), end_index=int(edges[-1])),
        layer("SignalFilterBank", [energy, *bank], bands, num_channels=CHANNELS),
        layer("SignalFilterBankSquareRoot", [bands, bits], roots),
        layer("SignalFilterBankLog", [roots], logs, input_correction_bits=0, output_scale=64),
        layer("QUANTIZE", [logs], tensor("int8", (CHANNELS,), 1 / 16, -128, name="features")),
    )


def clip(kind: str, rng: np.random.Generator) -> Array:
    """Half a second of noise, with or without a whistle that glides."""
    ends = rng.uniform(500, 1000), rng.uniform(2000, 3500)
    pitch = np.geomspace(*(ends if kind == "rising" else ends[::-1]), CLIP)
    whistle = rng.uniform(2000, 12000) * np.sin(2 * np.pi * np.cumsum(pitch) / RATE) * (kind != "noise")
    return np.rint(whistle + rng.normal(0, rng.uniform(30, 300), CLIP)).astype(np.int16)


def classifier(features: Array, labels: Array) -> Model:
    """One layer, fitted to the labels by ridge regression."""
    real = (features.reshape(len(labels), -1) + 128.0) / 16
    centred, wanted = real - real.mean(axis=0), 6 * np.eye(len(CLASSES))[labels]
    fitted = np.linalg.solve(centred.T @ centred + 1000 * np.eye(real.shape[1]), centred.T @ wanted).T
    scale = np.abs(fitted).max() / 127
    weights = np.rint(fitted / scale)
    bias = np.rint(-16 * weights @ real.mean(axis=0))
    x = tensor("int8", (1, FRAMES, CHANNELS), 1 / 16, -128, name="features")
    logits = tensor("int8", (1, len(CLASSES)), 1 / 16, name="logits")
    return build(
        layer("FULLY_CONNECTED", [x, constant("int8", weights, scale), constant("int32", bias, scale / 16)], logits),
        layer("SOFTMAX", [logits], tensor("int8", logits.shape, 1 / 256, -128, name="scores"), beta=1.0),
    )


def frames_of(samples: Array) -> Array:
    return np.ascontiguousarray(sliding_window_view(samples, FRAME)[::HOP])


def record(oracle: Oracle, name: str, model: Model, inputs: Array) -> Array:
    (outputs,) = oracle.run(model.source, [inputs]).outputs
    (HERE / f"{name}.tflite").write_bytes(model.source)
    np.savez_compressed(HERE / f"{name}.npz", allow_pickle=False, **{"input/0": inputs, "tflm/0": outputs})
    index = json.loads((HERE / "index.json").read_text(encoding="utf-8"))
    operators = sorted({each.key for each in model.main.operators})
    index[name] = {"model": f"{name}.tflite", "ops": operators, "expect": {"tflm": "exact"}}
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(case)}" for key, case in index.items())
    (HERE / "index.json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")
    return outputs


def main() -> None:
    rng, front = np.random.default_rng(0), front_end()
    recording, labels = clip("rising", rng), np.arange(300) % len(CLASSES)
    with wave.open(str(HERE / "whistle.wav"), "wb") as file:
        file.setparams((1, 2, RATE, CLIP, "NONE", ""))
        file.writeframes(recording.astype("<i2").tobytes())
    with Oracle("tflm") as oracle:
        training = np.concatenate([frames_of(clip(CLASSES[label], rng)) for label in labels])
        model = classifier(oracle.run(front.source, [training]).outputs[0], labels)
        features = record(oracle, "audio_front_end", front, frames_of(recording))
        record(oracle, "whistles_int8", model, features[None, None])


if __name__ == "__main__":
    main()
