"""``.npy`` and ``.npz`` files, read straight into their arrays."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import IO

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.errors import InputError
from micro_rt.files.pieces import PIECE_SIZE
from micro_rt.files.reading import head_of, rewound
from micro_rt.files.signatures import FileType
from micro_rt.readers.inputs.sources import decoding


def load_npy(file: IO[bytes]) -> Array:
    if not FileType.NPY.matches(head := head_of(file)):
        raise InputError("it does not start as a .npy file does; name a file of raw bytes .bin")
    if b"'|O'" in head[:256]:
        raise InputError("it holds pickled Python objects, which are never loaded; save an array of numbers")
    with decoding("a .npy file"), warnings.catch_warnings(action="ignore"):
        return np.lib.format.read_array(rewound(file), allow_pickle=False)


def npz_entries(file: IO[bytes]) -> dict[str, Callable[[], Array]]:
    """For each array of the archive, a function that loads it."""
    import zipfile

    def load(entry: zipfile.ZipInfo) -> Array:
        limits.FILE_BYTES.enforce(entry.file_size, "the unpacked array", InputError)
        with decoding("a .npz archive"), archive.open(entry) as stream:
            try:
                array = load_npy(stream)
            except InputError:
                with archive.open(entry) as again:
                    _verify(again)  # damage to the archive is the likelier cause
                raise
            _verify(stream)
            return array

    with decoding("a .npz archive"):
        archive = zipfile.ZipFile(file)
    entries = [entry for entry in archive.infolist() if entry.filename.endswith(".npy")]
    if not entries:
        workbook = any(name.startswith("xl/") for name in archive.namelist())
        raise InputError("it is an Excel workbook; save the sheet as CSV" if workbook else "it holds no .npy arrays")
    return {entry.filename.removesuffix(".npy"): partial(load, entry) for entry in entries}


def _verify(entry: IO[bytes]) -> None:
    """Its checksum is compared once its end has been read."""
    while entry.read(PIECE_SIZE):
        pass
