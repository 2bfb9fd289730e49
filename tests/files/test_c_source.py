import contextlib
import io
import struct
import zipfile

import flatbuffers
import numpy as np
import pytest
from circle_schema.v0_10 import circle
from hypothesis import given, settings
from hypothesis import strategies as st

import micro_rt
from micro_rt.errors import InputError, ModelError, NotModelledError
from micro_rt.files.c_source import find_arrays
from micro_rt.model.containers import find_model
from tests.support.commands import cli
from tests.support.paths import MODELS

DIGITS = MODELS / "digits_int8.tflite"
MODEL = b"\x1c\x00\x00\x00TFL3\x00\xff\x80,}\"\\'"
HEX = ", ".join(f"0x{byte:02x}" for byte in MODEL)
SOURCES = {
    "xxd": f"unsigned char m[] = {{\n  {HEX}\n}};\nunsigned int m_len = 16;\n",
    "included": f"  {HEX}\n",
    "unpadded": f"alignas(16) const unsigned char g_model[] = {{{','.join(map(hex, MODEL))},}};",
    "decimal": f"static const uint8_t m[16] = {{{str(list(MODEL))[1:-1]}}};",
    "signed": f"const int8_t m[] = {{{str(list(struct.unpack('16b', MODEL)))[1:-1]}}};",
    "macro": "#if defined(__GNUC__)\n#define ALIGN \\\n __attribute__((aligned(4)))\n#else\n#define ALIGN\n#endif\n"
    f"unsigned const char m[] ALIGN = {{ {HEX} }};",
    "section": f'const char m[] __attribute__((section(".a;b"), aligned(16))) = {{{HEX}}};',
    "comments": f"/* char old[] = {{{HEX}}}; */ // it's new\nchar m[] = {{ // 0x00, }}\n{HEX} /* , 1 */ }};",
    "disabled": f"#if 0\nchar old[] = {{{HEX}}};\n#if X\n#endif\n#else\nchar m[] = {{{HEX}}};\n#endif\n",
    "neighbours": f'namespace a {{ const char *l[] = {{"}}", "b"}}; S s[] = {{{{f(1)}}}}; char m[] = {{{HEX}}}; }}',
    "string": 'const char m[17] = "\\x1c\\0\\000\\0TFL3"\n  "\\0\\377\\x80,}\\"\\\\\'";',
    "words": "const uint32_t m[] = {" + ", ".join(f"{word:#x}UL" for word in struct.unpack("<4I", MODEL)) + "};",
    "std::array": f"constexpr std::array<std::uint8_t, 16> m{{{{{HEX}}}}};",
}


def zipped(member):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(member, "{}")
    return file.getvalue()


def test_a_flatbuffer_is_returned_as_it_is():
    assert find_model(MODEL, "m")[0] == MODEL
    assert find_model(b"\x08\x01\x12\0CIR0", "m")[0] == b"\x08\x01\x12\0CIR0"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", SOURCES)
def test_model_in_source(form, encoding):
    assert find_model(SOURCES[form].replace("\n", "\r\n").encode(encoding), "m.cc")[0] == MODEL


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "m is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"),
        (b"\x08\x07\x12\x07pytorch", "ONNX"),
        (b"\x89HDF\r\n\x1a\n", "Keras .h5"),
        (zipped("metadata.json"), "Keras .keras"),
        (zipped("model.tflite"), "zip archive"),
        (b"\n\n<!DOCTYPE html><html>", "HTML page"),
        (b"\x93NUMPY\x01\x00", ".npy"),
        (b"extern const unsigned char m[];", "defines no C array"),
        (b"int t[] = {1, 2};", r"nor in its arrays: t \(line 1\)"),
        (f"char a[] = {{{HEX}}};\nchar b[] = {{{HEX}}};".encode(), r"2 models: a \(line 1\), b \(line 2\)"),
        (b"int8_t tensor_data0[2] = {1, 2};\nTfLiteStatus tflite_learn_5_invoke() {}", "EON Compiler.*\\.tflite"),
        (b"TfLiteStatus trained_model_init( void*(*alloc_fnc)(size_t,size_t) );", "EON Compiler"),
        (b'INCBIN(incbin_m, "tflite-model/m.tflite");', "give that file, 'tflite-model/m.tflite'"),
        (f"#define N 5\nchar m[N * 4] = {{{HEX}}};".encode(), "declared with 20 elements but has 16"),
        (f"char m[] = {{{HEX},".encode(), "cut short"),
        (f"char m[] = {{{HEX}, 256}};".encode(), "element 16 is 256"),
        (f"char m[] = {{{HEX}, 1 2}};".encode(), "'1 2' is not a number"),
        (f"char m[] = {{{HEX},\n#if A\n1,\n#endif\n}};".encode(), "preprocessor line"),
    ],
)
def test_other_files_are_named(data, message):
    with pytest.raises(ModelError, match=message):
        find_model(data, "m")


def test_a_real_model_loads_from_its_source(tmp_path):
    data = DIGITS.read_bytes()
    source = f"alignas(8) const unsigned char g_model[] = {{{','.join(map(hex, data))}}};\r\n"
    (tmp_path / "model.cc").write_bytes(source.encode())
    assert micro_rt.load(tmp_path / "model.cc").source == data


def with_length(data, length, folder):
    (folder / "m.cc").write_text(f"unsigned char m[] = {{{','.join(map(hex, data))}}};\nint m_len = {length};")
    return folder / "m.cc"


@pytest.mark.parametrize("length", [12, 10**6])
def test_a_stale_length_beside_a_whole_model_is_a_warning(tmp_path, length):
    data = (MODELS / "one_weight.tflite").read_bytes()
    path, message = with_length(data, length, tmp_path), f"{len(data)} elements but its length is {length:,}"
    with pytest.warns(UserWarning, match=message):
        assert micro_rt.load(path).source == data
    assert cli("inspect", path, "--json").err.startswith(f"warning: {path}: array m (line 1) has {message}")


def test_an_array_that_has_lost_a_line_is_an_error(tmp_path):
    data = (MODELS / "one_weight.tflite").read_bytes()
    for start in range(12, len(data) - 12, 12):
        with pytest.raises(ModelError, match=f"but its length is {len(data)}"):
            micro_rt.load(with_length(data[:start] + data[start + 12 :], len(data), tmp_path))


def test_the_length_of_an_array_of_values_must_match():
    with pytest.raises(InputError, match="2 elements but its length is 3"):
        find_arrays("char a[] = {1, 2}; int a_len = 3;")[0].values()


def test_weights_outside_the_flatbuffer_are_refused_by_name():
    root = circle.Model.ModelT.InitFromPackedBuf(DIGITS.read_bytes())
    weights = max(root.buffers, key=lambda buffer: 0 if buffer.data is None else len(buffer.data))
    stored, weights.data, weights.offset, weights.size = weights.data.tobytes(), None, 2**20, len(weights.data)
    builder = flatbuffers.Builder()
    builder.Finish(root.Pack(builder), b"TFL3")
    with pytest.raises(NotModelledError, match=r"tensor \d+ \('.*weights stored outside the flatbuffer"):
        micro_rt.load(bytes(builder.Output()).ljust(2**20, b"\0") + stored)


def test_a_file_that_is_missing_or_too_large(tmp_path, monkeypatch):
    with pytest.raises(ModelError, match=r"cannot read .*lost\.tflite"):
        micro_rt.load(tmp_path / "lost.tflite")
    monkeypatch.setenv("MICRO_RT_MAX_FILE_BYTES", "100")
    with pytest.raises(ModelError, match="MICRO_RT_MAX_FILE_BYTES"):
        micro_rt.load(DIGITS)


def test_literals():
    whole, real = find_arrays(
        "int a[2][5] = {{010, 0x10u, 0b11, -5L, 'a'}, {'\\n', ',', (int8_t)-3, static_cast<int>(7), 1'000}};"
        "const std::vector<float> b = {1.5f, -.25, 1e3F, 0x1.8p1f, 2, -INFINITY};"
    )
    assert whole.values().tolist() == [8, 16, 3, -5, 97, 10, 44, -3, 7, 1000]
    assert real.values().tolist() == [1.5, -0.25, 1000, 3, 2, -np.inf]
    assert (whole.dtype, whole.axes, real.dtype) == (np.int32, (2, 5), np.float32)


PIECES = ["char m[]", "int n[2][N]", "=", *"{}[]\"'\\,;#\n(-", "/*", "*/", "//", "#if 0", "0x", "9" * 20, "1e999", HEX]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=20))
def test_any_source_gives_a_model_or_an_error(pieces):
    source = "char a[] = {" + "".join(pieces)
    with contextlib.suppress(ModelError):
        assert find_model(source.encode(), "m")[0][4:8] == b"TFL3"
    for array in find_arrays(source):
        with contextlib.suppress(InputError):
            assert array.values().ndim == 1
