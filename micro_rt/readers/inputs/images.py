"""Images. Nothing is resized or turned to grey, because the firmware would do that in its own way."""

import warnings
from typing import IO

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.errors import InputError
from micro_rt.files.reading import head_of, rewound
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.options import InputOptions
from micro_rt.readers.inputs.shapes import vectors_held
from micro_rt.readers.inputs.sources import Source, SourceKind, decoding
from micro_rt.readers.inputs.values import has_fractions

_IMAGE_FORMATS = ("PNG", "BMP", "JPEG", "GIF", "PPM")


def read_image(file: IO[bytes], tensor: Tensor, _: InputOptions) -> Source:
    """Pixels as (height, width, channels). Channels are dropped or repeated only where that loses nothing."""
    from PIL import Image, UnidentifiedImageError

    depth = int.from_bytes(head_of(file)[24:25])  # where a PNG file states it
    with decoding("an image"), warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(rewound(file), formats=_IMAGE_FORMATS)
        except UnidentifiedImageError:
            raise InputError(f"it is damaged, or none of {', '.join(_IMAGE_FORMATS)}") from None
        limits.TENSOR_BYTES.enforce(4 * image.width * image.height, "the image", InputError)
        if image.mode.startswith(("I", "F")) or (image.format == "PNG" and depth > 8):
            raise InputError("it has more than 8 bits per channel; save it with 8, or as .npy")
        rgba = np.asarray(image.convert("RGBA"))
    notes = ("JPEG decoders differ, so the device may see other pixels",) if image.format == "JPEG" else ()
    channels, remainder = divmod(tensor.size, image.width * image.height)
    if remainder or channels not in (1, 3, 4) or (channels == 4 and 4 not in tensor.shape):
        raise InputError(f"it is {image.width} pixels wide and {image.height} high, which does not fit; resize it")
    if channels < 4 and (rgba[..., 3] != 255).any():
        raise InputError("it has transparent pixels, and the input has no alpha channel; flatten the image")
    order = (f"channels in the order {'RGBA'[:channels]}",) if channels > 1 else ()
    return Source(SourceKind.IMAGE, _grey(rgba[..., :3]) if channels == 1 else rgba[..., :channels], (*order, *notes))


def unpacked_pixels(source: Source, tensor: Tensor, options: InputOptions) -> Source:
    """One ``0xRRGGBB`` number per pixel, as Edge Impulse lists an image, becomes channels.

    The numbers must be too large for bytes, and either a flag calls them pixels or they fit in no other way.
    """
    values, shape, wraps = source.values, tensor.shape, source.kind is SourceKind.TABLE
    if source.kind not in (SourceKind.ARRAY, SourceKind.TEXT, SourceKind.TABLE) or options.values or not values.size:
        return source
    if values.dtype.kind not in "iuf" or not 0xFF < float(values.max()) <= 0xFFFFFF or values.min() < 0:
        return source
    are_pixels = bool(options.pixel_range or options.uint8)
    if has_fractions(source) or (not are_pixels and vectors_held(values.shape, shape, wraps=wraps)):
        return source
    is_planar = tensor.rank == 4 and shape[1] == 3 != shape[3]
    is_colour = is_planar or (tensor.rank > 2 and shape[-1] == 3) or (are_pixels and 3 * values.size == tensor.size)
    if not (is_colour or (are_pixels and values.max() > 0xFFFF)):
        return source
    area = tensor.size // 3 if is_colour else tensor.size
    plane = shape[2:] if is_planar else shape[:-1] if is_colour and shape[-1] == 3 else (area,)
    if not (count := vectors_held(values.shape, plane, wraps=wraps)):
        return source
    packed = values.astype(np.uint32).reshape(count, area)
    rgb = np.stack([packed >> 16, packed >> 8, packed], axis=1 if is_planar else 2).astype(np.uint8)
    pixels = rgb if is_colour else _grey(rgb)
    return Source(SourceKind.PIXELS, pixels.reshape(count, *shape), (*source.notes, "one 0xRRGGBB number per pixel"))


def _grey(rgb: Array) -> Array:
    if (rgb != rgb[..., :1]).any():
        raise InputError("it is in colour, and the input has one channel; convert it to grey as the firmware does")
    return rgb[..., :1]
