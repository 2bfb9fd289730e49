"""Sound files. Nothing is resampled or mixed, because the firmware would do that in its own way."""

import re
from dataclasses import replace
from functools import partial
from typing import IO

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.errors import InputError
from micro_rt.files.reading import rewound
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.options import InputOptions
from micro_rt.readers.inputs.sources import Source, SourceKind, decoding

_BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_24": 24, "PCM_32": 32}
"""The formats whose samples are integers of another width than 16 bits."""
_EXACT_TYPES = {
    **dict.fromkeys(("PCM_U8", "PCM_S8", "PCM_16", "ULAW", "ALAW"), "int16"),
    **dict.fromkeys(("PCM_24", "PCM_32"), "int32"),
    "FLOAT": "float32",
}
"""The formats whose samples a smaller type than float64 holds."""


def read_sound(data: IO[bytes], tensor: Tensor, options: InputOptions) -> Source:
    """The samples as (time, channels): from -1 to 1 if they are real values, or else as the integers of PCM."""
    import soundfile

    with decoding("a WAV, FLAC or AIFF file"):
        try:
            file = soundfile.SoundFile(rewound(data))
        except soundfile.LibsndfileError as error:
            raise ValueError(error.error_string) from None
        with file:
            dtype = np.dtype(_EXACT_TYPES.get(file.subtype, "float64"))
            limits.FILE_BYTES.enforce(dtype.itemsize * file.frames * file.channels, "the decoded sound", InputError)
            samples = file.read(file.frames, dtype.name, always_2d=True)
            rate, form, log = file.samplerate, file.subtype, file.extra_info
    notes = [f"{file.subtype_info.lower()} at {rate} Hz", *_channels(samples.shape, tensor)]
    if re.search(r"(?m)^\s*(?:data|SSND) : \d+ \(should be", log):
        notes.append("the file ends before the length that its header states")
    reals = Source(SourceKind.AUDIO, samples, tuple(notes), reading="real", rate=rate, scaling=_reals)
    if options.values == "real" or (options.values is None and tensor.dtype.kind == "f"):
        return reals
    if options.values is None and tensor.dtype.itemsize == 1:
        raise InputError(
            f"it holds sound, and the input is {tensor.type}. Give --values real to quantize samples from -1 to 1;"
            " if the model takes features such as MFCC, give those"
        )
    bits = _BITS.get(form, 16)
    if not (tensor.dtype.itemsize == 1 if bits == 8 else tensor.type in ("int32", "int64")):
        bits = 16
    if reals.first(lambda some: _codes(bits, 0, some) != some * 2 ** (bits - 1)):
        notes.append(f"rounded and clipped to {bits}-bit samples")
    elif form != f"PCM_{bits}":
        notes.append(f"as {bits}-bit samples")
    codes = reals.scaled(partial(_codes, bits, 128 * (bits == 8 and tensor.type == "uint8")))
    return replace(codes, notes=tuple(notes), reading="codes")


def _reals(samples: Array) -> Array:
    """Integers fill the range of their type."""
    return samples.astype(np.float64) / (2 ** (8 * samples.itemsize - 1) if samples.dtype.kind == "i" else 1)


def _codes(bits: int, silence: int, reals: Array) -> Array:
    return np.asarray(np.clip(np.rint(reals * 2 ** (bits - 1)), -(2 ** (bits - 1)), 2 ** (bits - 1) - 1) + silence)


def _channels(shape: tuple[int, ...], tensor: Tensor) -> list[str]:
    """Several channels need an axis of their own, unless they fill the input exactly."""
    length, channels = shape
    if channels == 1:
        return []
    described = "2 channels (stereo)" if channels == 2 else f"{channels} channels"
    if channels in tensor.shape:
        return [described]
    if length * channels == tensor.size:
        return [f"{described}, interleaved; mix them down if the model takes mono"]
    raise InputError(
        f"it has {described} of {length:,} samples, and the input has no axis for channels."
        " Mix it down to mono, or keep one channel, as the firmware does"
    )
