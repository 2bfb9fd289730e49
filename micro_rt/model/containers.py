"""Find the flatbuffer in a file that is given as a model, or say what the file is instead."""

import re
from dataclasses import replace

from micro_rt.errors import InputError, ModelError
from micro_rt.files.c_source import CArray, decode_source, find_arrays
from micro_rt.files.signatures import FileType, refusal
from micro_rt.files.text import excerpt, listed

_CONVERT = "; convert it to .tflite first"
_UNPACK = "; unpack it and give the model inside"
_ADVICE = {
    FileType.GIT_LFS: ", not the model; fetch the model with 'git lfs pull'",
    FileType.HDF5: ", such as a Keras .h5 model" + _CONVERT,
    FileType.PICKLE: ", such as a PyTorch checkpoint" + _CONVERT,
    **dict.fromkeys((FileType.KERAS, FileType.PYTORCH, FileType.SAVED_MODEL, FileType.ONNX), _CONVERT),
    **dict.fromkeys((FileType.NPZ, FileType.NPY, FileType.IMAGE, FileType.WAV, FileType.SOUND), ", not a model"),
    **dict.fromkeys((FileType.ZIP, FileType.GZIP, FileType.ARCHIVE), _UNPACK),
    **dict.fromkeys((FileType.EXECUTORCH, FileType.JSON), f", not {FileType.MODEL}"),
    FileType.ELF: "; give the model, or the C source that holds it",
    FileType.ONERT_WEIGHTS: ". Those are not modelled; give a model that holds its weights",
    FileType.HTML: "; download the raw file, not the page about it",
}
_LISTED = 8
_EON = re.compile(r"\b(?:tflite_learn_[0-9_]{1,20}|trained_model)_(?:init|invoke)\s*\(|\bEON Compiler")
_INCLUDED = re.compile(r'\bINCBIN\s*\(\s*\w+\s*,\s*"([^"\n]+)"')
_BARE_ELEMENTS = re.compile(r"\s*+0[xX][0-9a-fA-F]{1,2},")
"""What ``xxd -i`` writes for standard input, to be included between braces."""


def find_model(data: bytes, name: str) -> tuple[bytes, str | None]:
    """The flatbuffer that ``data`` is or defines as a C array, and what is wrong with the array's length constant.

    Only reading the flatbuffer can tell a stale constant from a damaged array. ``name`` is for messages.
    """
    if FileType.MODEL.matches(data):
        return data, None
    if not data.strip():
        raise ModelError(f"{name} is empty")
    if other := refusal(data, _ADVICE):
        raise ModelError(f"{name} is {other}")
    text = decode_source(data)
    arrays = find_arrays(text) or find_arrays(f"char elements[] = {{{text}}}" if _BARE_ELEMENTS.match(text) else "")
    models = [array for array in arrays if _holds_model(array)]
    if len(models) > 1:
        raise ModelError(
            f"{name} defines {len(models)} models: {listed(models, _LISTED)}. Give a file with one of them"
        )
    if not models:
        _refuse_generated_source(text, name)
        found = f"nor in its arrays: {listed(arrays, _LISTED)}" if arrays else "and it defines no C array"
        raise ModelError(f"{name} is not a .tflite or .circle model: no TFL3 or CIR0 at byte 4, {found}")
    try:
        return replace(models[0], stated_length=None).tobytes(), models[0].wrong_length()
    except InputError as error:
        raise ModelError(f"{name}: {error}") from None


def _refuse_generated_source(text: str, name: str) -> None:
    """Edge Impulse's exports have no array of the model."""
    if included := _INCLUDED.search(text):
        raise ModelError(f"{name} only includes its model with INCBIN; give that file, {excerpt(included[1], 200)}")
    if _EON.search(text) or ("edge-impulse-sdk" in text and "tensor_data0" in text):
        raise ModelError(
            f"{name} is the output of Edge Impulse's EON Compiler, which turns a model into code and keeps no"
            " flatbuffer. Give the .tflite from the project's dashboard, or export the library again without EON"
        )


def _holds_model(array: CArray) -> bool:
    try:
        return FileType.MODEL.matches(array.tobytes(first=8))
    except InputError:
        return False
