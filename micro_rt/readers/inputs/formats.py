"""Tell an input file's format from its first bytes and its name, and read the simple formats."""

import contextlib
import io
import json
import re
import warnings
from functools import partial
from pathlib import PurePath

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.errors import InputError
from micro_rt.files.c_source import CArray, decode_source, find_arrays
from micro_rt.files.numbers import number_array
from micro_rt.files.signatures import FileType, refusal
from micro_rt.files.text import decode_text, excerpt
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import unpack
from micro_rt.readers.inputs.media import read_image, read_wav
from micro_rt.readers.inputs.options import InputOptions
from micro_rt.readers.inputs.sources import Member, Source, SourceKind, decoding
from micro_rt.readers.inputs.tables import read_table

_IMAGE_SUFFIXES = (".png", ".bmp", ".jpg", ".jpeg", ".gif", ".pgm", ".ppm")
_RAW_SUFFIXES = (".bin", ".raw", ".pcm")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".c", ".cc", ".cpp", ".h", ".hpp", ".inc")
_ADVICE = {
    FileType.GIT_LFS: "; fetch the file with 'git lfs pull'",
    FileType.HDF5: "; save its arrays as .npz",
    FileType.MODEL: ", not an input",
    FileType.PICKLE: ", which is never loaded; save the array with numpy.save",
    FileType.EXCEL: "; save the sheet as CSV",
}
_C_INITIALISER = re.compile(r'\{|\][\w ]*+=\s*+"')
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def members_of(data: bytes, file: str) -> list[Member]:
    """The arrays in ``data``, the contents of ``file``."""
    suffix = PurePath(file).suffix.lower()
    if not data:
        raise InputError("it is empty")
    if other := refusal(data, _ADVICE):
        raise InputError(f"it is {other}")
    if suffix in (".pkl", ".pickle", ".pt", ".pth"):
        raise InputError(f"it is {FileType.PICKLE}{_ADVICE[FileType.PICKLE]}")
    if FileType.ZIP.matches(data) or suffix == ".npz":
        return _npz_members(data, file)
    if FileType.NPY.matches(data) or suffix == ".npy":
        return [Member(file, None, partial(_npy, data))]
    if FileType.WAV.matches(data) or suffix == ".wav":
        return [Member(file, None, partial(read_wav, data))]
    if suffix in _IMAGE_SUFFIXES or (suffix not in _TEXT_SUFFIXES and FileType.IMAGE.matches(data)):
        return [Member(file, None, partial(read_image, data))]
    if suffix in _TEXT_SUFFIXES or (suffix not in _RAW_SUFFIXES and _is_text(data)):
        return _text_members(data, file, suffix)
    return [Member(file, None, partial(_memory, data))]


def _is_text(data: bytes) -> bool:
    text = decode_text(data[:4096])
    return not _CONTROL.search(text) and bool(re.search("[0-9]", text)) and 10 * text.count("\ufffd") < len(text)


def _text_members(data: bytes, file: str, suffix: str) -> list[Member]:
    text = decode_text(data)
    if suffix in (".json", ".jsonl") or FileType.JSON.matches(data):
        return _json_members(text, file)
    if re.match(r"\s*\[", text):
        with contextlib.suppress(InputError):  # what NumPy prints is a table in brackets
            return _json_members(text, file)
    if _C_INITIALISER.search(text) and (arrays := find_arrays(decode_source(data))):
        return [Member(file, array.name, partial(_c_array, array)) for array in arrays]
    return [Member(file, None, partial(read_table, text))]


def _npy(data: bytes, tensor: Tensor, _: InputOptions) -> Source:
    if not FileType.NPY.matches(data):
        raise InputError("it does not start as a .npy file does; name a file of raw bytes .bin")
    if b"'|O'" in data[:256]:
        raise InputError("it holds pickled Python objects, which are never loaded; save an array of numbers")
    with decoding("a .npy file"), warnings.catch_warnings(action="ignore"):
        values = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    if values.dtype.kind == tensor.dtype.kind == "V" and values.dtype == f"V{tensor.dtype.itemsize}":
        values = values.view(tensor.dtype)  # .npy has no name for int4 or bfloat16
    elif values.dtype.kind not in ("biufc" if tensor.dtype.kind == "c" else "biuf"):
        raise InputError(f"it holds {values.dtype.name}, not real numbers")
    return Source(SourceKind.ARRAY, values.astype(values.dtype.newbyteorder("="), copy=False))


def _npz_members(data: bytes, file: str) -> list[Member]:
    import zipfile

    def read(entry: zipfile.ZipInfo, tensor: Tensor, options: InputOptions) -> Source:
        limits.FILE_BYTES.enforce(entry.file_size, "the unpacked array", InputError)
        with decoding("a .npz archive"), archive.open(entry) as stream:
            return _npy(stream.read(entry.file_size), tensor, options)

    with decoding("a .npz archive"):
        archive = zipfile.ZipFile(io.BytesIO(data))
    entries = [entry for entry in archive.infolist() if entry.filename.endswith(".npy")]
    if not entries:
        workbook = any(name.startswith("xl/") for name in archive.namelist())
        raise InputError("it is an Excel workbook; save the sheet as CSV" if workbook else "it holds no .npy arrays")
    return [Member(file, entry.filename.removesuffix(".npy"), partial(read, entry)) for entry in entries]


def _memory(data: bytes, tensor: Tensor, options: InputOptions) -> Source:
    """One vector after another: in the tensor's type, or as the pixels or float32 values that an option names."""
    if options.pixel_range:
        return Source(SourceKind.ARRAY, _records(data, tensor.size, "pixels"))
    if options.values == "real" and tensor.dtype.kind != "f":
        return Source(SourceKind.ARRAY, _records(data, 4 * tensor.size, "float32 values").view("<f4"))
    rows = _records(data, tensor.nbytes, f"{tensor.type} values")
    if tensor.scale and len(rows) > 1 and len(data) % (4 * tensor.size) == 0 and not (options.values or options.uint8):
        exponents = (np.frombuffer(data, "<u4") >> 23) & 0xFF
        if exponents.any() and ((exponents == 0) | ((exponents > 90) & (exponents < 150))).all():
            raise InputError(
                f"it may hold {len(rows)} vectors of codes or {len(data) // (4 * tensor.size)} of float32 values."
                " Give --values codes or --values real"
            )
    return Source(SourceKind.MEMORY, np.stack([unpack(tensor.type, row, tensor.size) for row in rows]))


def _records(data: bytes, size: int, what: str) -> Array:
    if len(data) % size or not data:
        raise InputError(f"it has {len(data):,} bytes, but a vector of raw {what} takes {size:,}")
    return np.frombuffer(data, np.uint8).reshape(-1, size)


def _c_array(array: CArray, tensor: Tensor, options: InputOptions) -> Source:
    """What ``xxd -i`` writes is a file's bytes. Any other array holds one element each."""
    values = array.values()
    rows = [axis or -1 for axis in array.axes]
    if array.dtype is not None and array.dtype.itemsize == 1 and len(rows) == 1:
        data = array.tobytes()
        from_xxd = array.dtype.kind == "u" and array.stated_length is not None and "0x" in array.initialiser
        if from_xxd or (len(data) == tensor.nbytes != tensor.size):
            return members_of(data, ".bin")[0].read(tensor, options)
    if values.size and len(rows) > 1 and min(rows[1:]) > 0:
        values = values.reshape(-1, *rows[1:])
    if array.dtype is None:
        return Source(SourceKind.TEXT, values)
    if array.dtype.kind == "f":
        return Source(SourceKind.ARRAY, values.astype(np.float64))
    if values.dtype.kind != "f" and (array.dtype.kind == "u" or "0x" in array.initialiser):
        values = np.frombuffer(array.tobytes(), array.dtype).reshape(values.shape)
    return Source(SourceKind.ARRAY, values)


def _json_members(text: str, file: str) -> list[Member]:
    """Nested lists, an object of them, or a list of such objects. Each line of JSON Lines is an item of a list."""
    lines = [line for line in text.split("\n") if line.strip()]
    with decoding("JSON"):
        try:
            document = json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data" or error.lineno == 1:
                raise
            document = [json.loads(line) for line in lines]
    if isinstance(document, list) and document and all(isinstance(item, dict) for item in document):
        document = {key: [item.get(key) for item in document] for key in document[0]}
    if not isinstance(document, dict):
        return [Member(file, None, partial(_nested_lists, document))]
    if not document:
        raise InputError("it holds no arrays")
    lists = {key: value for key, value in document.items() if isinstance(value, list) and key != "shape"}
    return [Member(file, key, partial(_nested_lists, value)) for key, value in (lists or document).items()]


def _nested_lists(lists: object, _tensor: Tensor, _options: InputOptions) -> Source:
    with decoding("nested lists"):
        cells = np.array(lists, object)
        flat = cells.ravel().tolist()
    for index, cell in enumerate(flat):
        if isinstance(cell, list):
            raise InputError("its lists are not all of one length")
        if not isinstance(cell, int | float) or (isinstance(cell, int) and abs(cell) >= 2**64):
            raise InputError(
                f"{Source(SourceKind.TEXT, cells).place(index)} is {excerpt(json.dumps(cell))}, not a number"
            )
    return Source(SourceKind.TEXT, number_array(flat).reshape(cells.shape))
