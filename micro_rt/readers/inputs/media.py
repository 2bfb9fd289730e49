"""Images and sound. Nothing is resized, resampled or mixed, because the firmware would do that in its own way."""

import io
import warnings

import numpy as np

from micro_rt import limits
from micro_rt.errors import InputError
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.options import InputOptions
from micro_rt.readers.inputs.sources import Source, SourceKind, decoding

_IMAGE_FORMATS = ("PNG", "BMP", "JPEG", "GIF", "PPM")
_EXTENSIBLE, _PCM = b"\xfe\xff", b"\x01\x00"


def read_image(data: bytes, tensor: Tensor, _: InputOptions) -> Source:
    """Pixels as (height, width, channels). Channels are dropped or repeated only where that loses nothing."""
    from PIL import Image, UnidentifiedImageError

    with decoding("an image"), warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS)
        except UnidentifiedImageError:
            raise InputError(f"it is damaged, or none of {', '.join(_IMAGE_FORMATS)}") from None
        limits.TENSOR_BYTES.enforce(4 * image.width * image.height, "the image", InputError)
        if image.mode.startswith(("I", "F")) or (image.format == "PNG" and data[24] > 8):
            raise InputError("it has more than 8 bits per channel; save it with 8, or as .npy")
        rgba = np.asarray(image.convert("RGBA"))
    notes = ("JPEG decoders differ, so the device may see other pixels",) if image.format == "JPEG" else ()
    channels, remainder = divmod(tensor.size, image.width * image.height)
    if remainder or channels not in (1, 3, 4) or (channels == 4 and 4 not in tensor.shape):
        raise InputError(f"it is {image.width} pixels wide and {image.height} high, which does not fit; resize it")
    if channels < 4 and (rgba[..., 3] != 255).any():
        raise InputError("it has transparent pixels, and the input has no alpha channel; flatten the image")
    if channels == 1 and (rgba[..., :3] != rgba[..., :1]).any():
        raise InputError("it is in colour, and the input has one channel; convert it to grey as the firmware does")
    order = (f"channels in the order {'RGBA'[:channels]}",) if channels > 1 else ()
    return Source(SourceKind.IMAGE, rgba[..., :channels], (*order, *notes))


def read_wav(data: bytes, tensor: Tensor, _: InputOptions) -> Source:
    """16-bit samples as (frames, channels), or flat if they are mono or the input takes them interleaved."""
    import wave

    tag = data.find(b"fmt ") + 8
    if data[tag : tag + 2] == _EXTENSIBLE and data[tag + 24 : tag + 26] == _PCM:  # wave knows this from Python 3.12
        data = data[:tag] + _PCM + data[tag + 2 :]
    with decoding("a WAV file of 16-bit PCM"), wave.open(io.BytesIO(data)) as file:
        channels, width, rate, frames = file.getparams()[:4]
        samples = file.readframes(min(frames, len(data)))
    if width != 2:
        raise InputError(f"its samples have {8 * width} bits; convert it to 16-bit PCM")
    found = len(samples) // (2 * channels)
    if found * channels != tensor.size:
        length = f"{found:,} samples" + (f" in each of {channels} channels" if channels > 1 else "")
        raise InputError(
            f"it has {length}, and the input takes {tensor.size:,} values."
            " Cut or pad the sound; if the model takes features such as MFCC, give those"
        )
    values = np.frombuffer(samples, "<i2", tensor.size).astype(np.int16)
    shape = (tensor.size,) if channels == 1 or tensor.size in tensor.shape else (found, channels)
    return Source(
        SourceKind.AUDIO, values.reshape(shape), (f"{rate} Hz" + (f", {channels} channels" if channels > 1 else ""),)
    )
