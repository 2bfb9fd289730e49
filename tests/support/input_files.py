"""Tensors and files for the tests of the input readers."""

import io
import wave

import ml_dtypes
import numpy as np
from PIL import Image

from micro_rt.model.graph import Quantization, Tensor
from micro_rt.readers.inputs import InputOptions, read_inputs


def tensor(shape=(1, 4), kind="int8", scale=0.5, zero_point=-1, name="x"):
    quantized = scale and "int" in kind
    quantization = Quantization(np.float32([scale]), np.int64([zero_point])) if quantized else None
    return Tensor(0, name, kind, shape, quantization)


def quantize(tensor, reals):
    limits = ml_dtypes.iinfo(tensor.dtype)
    codes = np.rint(reals.astype(np.float64) / tensor.scale) + tensor.zero_point
    return np.clip(codes, limits.min, limits.max).astype(tensor.dtype)


def read(arguments, *tensors, **options):
    return read_inputs([str(argument) for argument in arguments], tensors, quantize, InputOptions(**options))


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def npy(values, dtype=None):
    return written(lambda file: np.save(file, np.asarray(values, dtype)))


def npz(*arrays, **named):
    return written(lambda file: np.savez_compressed(file, *arrays, **named))


def image(pixels, form="PNG", mode=None):
    picture = Image.fromarray(np.asarray(pixels, np.uint8))
    return written(lambda file: picture.convert(mode).save(file, form))


def wav(samples, channels=1, width=2):
    def write(file):
        with wave.open(file, "wb") as sound:
            sound.setparams((channels, width, 16000, 0, "NONE", ""))
            sound.writeframes(np.asarray(samples, f"<i{width}").tobytes())

    return written(write)
