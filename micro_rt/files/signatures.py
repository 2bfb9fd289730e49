"""What kind of file some bytes are, by how they begin."""

import enum
import re
from collections.abc import Mapping

from micro_rt.files.text import decode_text

_HEAD_BYTES = 1024
_ZIP = rb"PK\x03\x04"


class FileType(enum.Enum):
    """A kind of file, with the pattern of its first bytes or characters. It prints as a noun for messages.

    Raw memory can match a short pattern by chance, so each reader asks only for the kinds that its users may give it.
    """

    MODEL = rb"....(?:TFL3|CIR0)", "a .tflite or .circle model"
    EXECUTORCH = rb"....ET\d\d", "an ExecuTorch program"
    ONERT_WEIGHTS = rb"\xad\x01\x01", "a weight-only file or training checkpoint of onert-micro"
    SAVED_MODEL = rb"\x08\x01\x12", "a TensorFlow SavedModel"
    ONNX = rb"\x08[\x02-\x1f][\x12\x1a\x22\x28\x32\x3a]", "an ONNX model"
    KERAS = _ZIP + rb".*(?:metadata\.json|config\.json|\.weights\.h5)", "a Keras .keras archive"
    PYTORCH = _ZIP + rb".*data\.pkl", "a PyTorch checkpoint"
    NPZ = _ZIP + rb".{26}[\w/]+\.npy", "a NumPy .npz archive"
    ZIP = _ZIP, "a zip archive"
    GZIP = rb"\x1f\x8b\x08[\0-\x1f]", "a gzip archive"
    ARCHIVE = (
        rb"BZh[1-9]1AY|\xfd7zXZ\0|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|7z\xbc\xaf|Rar!\x1a|.{257}ustar",
        "a bzip2, xz, zstd, lz4, 7z, rar or tar archive",
    )
    NPY = rb"\x93NUMPY", "a NumPy .npy file"
    HDF5 = rb"\x89HDF\r\n", "an HDF5 file"
    PICKLE = (
        rb"\x80(?:[\x04\x05]\x95....\0{4}|[\x02\x03](?:\x8a\x0a\x6c\xfc|c[\w.]+\n\w+\n|[]}]q\0[(X]))",
        "a Python pickle",
    )
    EXCEL = rb"\xd0\xcf\x11\xe0\xa1\xb1", "an Excel workbook"
    ELF = rb"\x7fELF", "an ELF program"
    UF2 = rb"UF2\nWQ\]\x9e", "a UF2 image"
    PDF = rb"%PDF-", "a PDF document"
    DATA_SET = (
        rb"PAR1|ARROW1|FEA1|MATLAB \d|SQLite format|CDF[\x01\x02\x05]|TDSm|GGUF|....\0{4}\{\"",
        "a data set in a format such as Parquet, Arrow, MATLAB, SQLite or safetensors",
    )
    WAV = rb"(?:RIF[FX]|RF64)....WAVE|riff\x2e\x91\xcf\x11", "a WAV file"
    SOUND = rb"fLaC|FORM....AIF[FC]|\.snd\0|caff\0|NIST_1A", "a FLAC, AIFF, AU, CAF or NIST sound file"
    MEDIA = (
        rb"OggS|ID3[\x02-\x04]\0|\xff[\xe2-\xfb].{11,34}(?:Xing|Info|LAME)|....ftyp|\x1a\x45\xdf\xa3|#!AMR"
        rb"|RIFF....AVI |\x30\x26\xb2\x75|wvpk",
        "compressed media, such as MP3, Ogg, MP4 or HEIC",
    )
    OTHER_IMAGE = (
        rb"II\*\0[^\0]..\0|MM\0\*\0|RIFF....WEBP|\0\0\0\x0c(?:jP  |JXL )|qoif|.{128}DICM",
        "a TIFF, WebP, JPEG 2000, QOI or DICOM image",
    )
    IMAGE = (
        rb"\x89PNG\r\n|BM....\0\0\0\0..\0\0|\xff\xd8\xff(?:.{3}(?:JFIF|Exif)|\xdb\0|\xee\0\x0e)|GIF8[79]a"
        rb"|P[2356]\s+(?:#|\d+\s+\d)",
        "an image",
    )
    GIT_LFS = r"version https://git-lfs", "a Git LFS pointer"
    HEX = r"\s*(?::|S[0-3])[0-9A-Fa-f]{8,}\s*\n", "an Intel HEX or S-record file"
    HTML = r"(?i)\s*<(?:!doctype html|html)", "an HTML page"
    JSON = r'\s*\{\s*"', "JSON"

    def matches(self, data: bytes) -> bool:
        pattern, head = self.value[0], data[:_HEAD_BYTES]
        if isinstance(pattern, str):
            return bool(re.match(pattern, decode_text(head)))
        return bool(re.match(pattern, head, re.DOTALL))

    def __str__(self) -> str:
        return str(self.value[1])


def refusal(data: bytes, advice: Mapping[FileType, str]) -> str | None:
    """What the file is and what to do about it, if it is of a kind in ``advice``. The first that matches counts."""
    return next((f"{kind}{text}" for kind, text in advice.items() if kind.matches(data)), None)
