"""Tell an input file's format from its first bytes and its name, and read the simple formats."""

import contextlib
import io
import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import IO

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
from micro_rt.files.c_source import CArray, decode_source, find_arrays
from micro_rt.files.pieces import pieces
from micro_rt.files.reading import chunks_of, head_of, rewound
from micro_rt.files.signatures import FileType, refusal
from micro_rt.files.text import decode_stream, decode_text
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import byte_count, unpack
from micro_rt.readers.inputs.frames import framed
from micro_rt.readers.inputs.images import read_image, unpacked_pixels
from micro_rt.readers.inputs.json_files import json_members
from micro_rt.readers.inputs.numpy_files import load_npy, npz_entries
from micro_rt.readers.inputs.options import InputOptions
from micro_rt.readers.inputs.sound import read_sound
from micro_rt.readers.inputs.sources import Member, Source, SourceKind
from micro_rt.readers.inputs.tables import read_table

_IMAGE_SUFFIXES = (".png", ".bmp", ".jpg", ".jpeg", ".gif", ".pgm", ".ppm")
_SOUND_SUFFIXES = (".wav", ".flac", ".aif", ".aiff")
_RAW_SUFFIXES = (".bin", ".raw", ".pcm")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".c", ".cc", ".cpp", ".h", ".hpp", ".inc")
_ADVICE = {
    FileType.GIT_LFS: "; fetch the file with 'git lfs pull'",
    FileType.HDF5: "; save its arrays as .npz",
    FileType.MODEL: ", not an input",
    FileType.PICKLE: ", which is never loaded; save the array with numpy.save",
    FileType.EXCEL: "; save the sheet as CSV",
    FileType.MEDIA: "; convert it to WAV or PNG",
    FileType.OTHER_IMAGE: "; convert it to PNG",
    FileType.DATA_SET: "; save its arrays as .npz or CSV",
    **dict.fromkeys((FileType.GZIP, FileType.ARCHIVE), "; unpack it first"),
    **dict.fromkeys((FileType.ELF, FileType.PDF), ", not an input"),
    FileType.HTML: "; download the raw file, not the page about it",
}
_NAMED_BY_SUFFIX = {
    **dict.fromkeys((".pkl", ".pickle", ".pt", ".pth", ".joblib"), FileType.PICKLE),
    **dict.fromkeys((".mp3", ".aac"), FileType.MEDIA),
    **dict.fromkeys((".mat", ".cbor", ".msgpack", ".pb", ".tfrecord", ".tfrecords"), FileType.DATA_SET),
}
"""Formats that have no signature, or none that raw bytes would not often match."""
_C_INITIALISER = re.compile(r'\{|\][\w ]*+=\s*+"')
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def members_of(data: IO[bytes], file: str) -> list[Member]:
    """The arrays in ``data``, the contents of ``file``."""
    head, suffix = head_of(data), PurePath(file).suffix.lower()
    require_readable(head, suffix)
    if FileType.ZIP.matches(head) or suffix == ".npz":
        return [Member(file, key, partial(_npy, load)) for key, load in npz_entries(data).items()]
    if FileType.NPY.matches(head) or suffix == ".npy":
        return [Member(file, None, partial(_npy, partial(load_npy, data)))]
    if FileType.WAV.matches(head) or FileType.SOUND.matches(head) or suffix in _SOUND_SUFFIXES:
        return [Member(file, None, partial(read_sound, data))]
    if suffix in _IMAGE_SUFFIXES or (suffix not in _TEXT_SUFFIXES and FileType.IMAGE.matches(head)):
        return [Member(file, None, partial(read_image, data))]
    if suffix in _TEXT_SUFFIXES or (suffix not in _RAW_SUFFIXES and is_text(head)):
        return _text_members(data, file, suffix)
    return [Member(file, None, partial(_memory, data))]


def read_member(member: Member, tensor: Tensor, options: InputOptions) -> Source:
    """Its numbers, with packed pixels taken apart and a recording cut into frames."""
    return framed(unpacked_pixels(member.read(tensor, options), tensor, options), tensor, options)


def require_readable(head: bytes, suffix: str) -> None:
    """Name a format that is not read, so that it is never taken for raw bytes."""
    if not head:
        raise InputError("it is empty")
    if other := refusal(head, _ADVICE):
        raise InputError(f"it is {other}")
    if kind := _NAMED_BY_SUFFIX.get(suffix):
        raise InputError(f"it is {kind}{_ADVICE[kind]}")


def is_text(head: bytes) -> bool:
    text = decode_text(head)
    return not _CONTROL.search(text) and bool(re.search("[0-9]", text)) and 10 * text.count("\ufffd") < len(text)


def _text_members(data: IO[bytes], file: str, suffix: str) -> list[Member]:
    """A table is read line by line, and only JSON and C source whole."""
    if suffix in (".json", ".jsonl") or FileType.JSON.matches(head_of(data)):
        return json_members(decode_text(rewound(data).read()), file)
    if next(filter(None, map(str.lstrip, decode_stream(chunks_of(data)))), "").startswith("["):
        with contextlib.suppress(InputError):  # what NumPy prints is a table in brackets
            return json_members(decode_text(rewound(data).read()), file)
    if _has_c_initialiser(data) and (arrays := find_arrays(decode_source(rewound(data).read()))):
        return [Member(file, array.name, partial(_c_array, array)) for array in arrays]
    return [Member(file, None, partial(read_table, data))]


def _has_c_initialiser(data: IO[bytes]) -> bool:
    before = ""
    for text in decode_stream(chunks_of(data)):
        if _C_INITIALISER.search(before + text):
            return True
        before = text
    return False


def _npy(load: Callable[[], Array], tensor: Tensor, _: InputOptions) -> Source:
    values = load()
    if values.dtype.kind == tensor.dtype.kind == "V" and values.dtype == f"V{tensor.dtype.itemsize}":
        values = values.view(tensor.dtype)  # .npy has no name for int4 or bfloat16
    elif values.dtype.kind not in ("biufc" if tensor.dtype.kind == "c" else "biuf"):
        raise InputError(f"it holds {values.dtype.name}, not real numbers")
    if not values.dtype.isnative:
        values = values.byteswap(inplace=True).view(values.dtype.newbyteorder("="))
    return Source(SourceKind.ARRAY, values)


def _memory(file: IO[bytes], tensor: Tensor, options: InputOptions) -> Source:
    """One vector after another: in the tensor's type, or as the pixels or float32 values that an option names."""
    data, end = np.empty(file.seek(0, io.SEEK_END), np.uint8), 0
    for chunk in chunks_of(file):
        data[end : end + len(chunk)] = np.frombuffer(chunk, np.uint8)
        end += len(chunk)
    data, size = data[:end], 1 if options.hop else tensor.size
    if options.pixel_range:
        return Source(SourceKind.ARRAY, _records(data, size, "pixels"), is_raw=True)
    if options.values == "real" and tensor.dtype.kind != "f":
        return Source(SourceKind.ARRAY, _records(data, 4 * size, "float32 values").view("<f4"), is_raw=True)
    rows = _records(data, byte_count(tensor.type, size), f"{tensor.type} values")
    is_open = tensor.scale and not (options.values or options.uint8 or options.hop)
    if is_open and len(rows) > 1 and len(data) % (4 * size) == 0 and _may_be_floats(data.view("<u4")):
        raise InputError(
            f"it may hold {len(rows)} vectors of codes or {len(data) // (4 * size)} of float32 values."
            " Give --values codes or --values real"
        )
    values = unpack(tensor.type, data, 8 * len(data) // byte_count(tensor.type, 8))
    if not options.hop:
        values = values.reshape(len(rows), -1)[:, :size]  # a vector of a packed type fills up its last byte
    if tensor.type == "int8" and options.uint8:
        values = values.view(np.uint8)
    return Source(SourceKind.MEMORY, values, is_raw=True)


def _may_be_floats(words: Array) -> bool:
    """Whether all are zero or of an ordinary magnitude, and not all are zero."""
    exponents = {int(each) for piece in pieces(words) for each in np.bincount((piece >> 23) & 0xFF).nonzero()[0]} - {0}
    return bool(exponents) and all(90 < exponent < 150 for exponent in exponents)


def _records(data: Array, size: int, what: str) -> Array:
    if len(data) % size or not len(data):
        raise InputError(f"it has {len(data):,} bytes, but a vector of raw {what} takes {size:,}")
    return data.reshape(-1, size)


def _c_array(array: CArray, tensor: Tensor, options: InputOptions) -> Source:
    """What ``xxd -i`` writes is a file's bytes. Any other array holds one element each."""
    values = array.values()
    rows = [axis or -1 for axis in array.axes]
    if array.dtype is not None and array.dtype.itemsize == 1 and len(rows) == 1:
        data = array.memory_of(values)
        from_xxd = array.dtype.kind == "u" and array.stated_length is not None and "0x" in array.initialiser
        if from_xxd or (len(data) == tensor.nbytes != tensor.size):
            return members_of(io.BytesIO(data), ".bin")[0].read(tensor, options)
    if values.size and len(rows) > 1 and min(rows[1:]) > 0:
        values = values.reshape(-1, *rows[1:])
    if array.dtype is None:
        return Source(SourceKind.TEXT, values)
    if array.dtype.kind == "f":
        return Source(SourceKind.ARRAY, values.astype(np.float64, copy=False))
    if values.dtype.kind != "f" and (array.dtype.kind == "u" or "0x" in array.initialiser):
        values = np.frombuffer(array.memory_of(values.ravel()), array.dtype).reshape(values.shape)
    return Source(SourceKind.ARRAY, values)
