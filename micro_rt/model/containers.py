"""Find the flatbuffer in a file that is given as a model, or say what the file is instead."""

import re

from micro_rt.errors import InputError, ModelError
from micro_rt.files.c_source import CArray, find_arrays
from micro_rt.files.text import decode_text, listed

_IDENTIFIERS = (b"TFL3", b"CIR0")
_CONVERT = "; convert it to .tflite first"
_OTHER_FILES = {
    rb"version https://git-lfs": "a Git LFS pointer, not the model; fetch the model with 'git lfs pull'",
    rb"\x89HDF\r\n": "an HDF5 file, such as a Keras .h5 model" + _CONVERT,
    rb"PK\x03\x04.*(?:metadata\.json|config\.json|\.weights\.h5)": "a Keras .keras archive" + _CONVERT,
    rb"PK\x03\x04.*data\.pkl": "a PyTorch checkpoint" + _CONVERT,
    rb"PK\x03\x04.{26}[\w/]+\.npy": "a NumPy .npz archive, not a model",
    rb"PK\x03\x04": "a zip archive; unpack it and give the model inside",
    rb"\x1f\x8b": "a gzip archive; unpack it and give the model inside",
    rb"\x93NUMPY": "a NumPy .npy array, not a model",
    rb"\x80[\x02-\x05]": "a Python pickle, such as a PyTorch checkpoint" + _CONVERT,
    rb"\x08\x01\x12": "a TensorFlow SavedModel" + _CONVERT,
    rb"\x08[\x02-\x1f][\x12\x1a\x22\x28\x32\x3a]": "an ONNX model" + _CONVERT,
    rb"....ET\d\d": "an ExecuTorch program, not a .tflite or .circle model",
    rb"\x7fELF": "an ELF program; give the model, or the C source that holds it",
    rb"\x89PNG|\xff\xd8\xff": "an image, not a model",
    rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)": "an HTML page; download the raw file, not the page about it",
    rb'\s*\{\s*"': "JSON, not a .tflite or .circle model",
}
_SIGNATURE_BYTES = 1024
_LISTED = 8
_BARE_ELEMENTS = re.compile(r"\s*+0[xX][0-9a-fA-F]{1,2},")
"""What ``xxd -i`` writes for standard input, to be included between braces."""


def model_bytes(data: bytes, name: str) -> bytes:
    """The .tflite or .circle flatbuffer that ``data`` is, or defines as a C array. ``name`` is for messages."""
    if _is_model(data):
        return data
    if not data.strip():
        raise ModelError(f"{name} is empty")
    for signature, description in _OTHER_FILES.items():
        if re.match(signature, data[:_SIGNATURE_BYTES], re.DOTALL):
            raise ModelError(f"{name} is {description}")
    text = decode_text(data)
    arrays = find_arrays(text) or find_arrays(f"char elements[] = {{{text}}}" if _BARE_ELEMENTS.match(text) else "")
    models = [array for array in arrays if _holds_model(array)]
    if len(models) > 1:
        raise ModelError(
            f"{name} defines {len(models)} models: {listed(models, _LISTED)}. Give a file with one of them"
        )
    if not models:
        found = f"nor in its arrays: {listed(arrays, _LISTED)}" if arrays else "and it defines no C array"
        raise ModelError(f"{name} is not a .tflite or .circle model: no TFL3 or CIR0 at byte 4, {found}")
    try:
        return models[0].tobytes()
    except InputError as error:
        raise ModelError(f"{name}: {error}") from None


def _is_model(data: bytes) -> bool:
    return data[4:8] in _IDENTIFIERS


def _holds_model(array: CArray) -> bool:
    try:
        return _is_model(array.tobytes(first=8))
    except InputError:
        return False
