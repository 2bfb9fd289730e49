"""Every reader gets the same text and the same numbers out of the same bytes."""

import codecs
import pickle

import numpy as np
import pytest

from micro_rt.errors import InputError, ModelError
from micro_rt.files.signatures import FileType
from micro_rt.files.text import decode_text
from micro_rt.model.builder import tensor
from micro_rt.model.containers import find_model
from micro_rt.readers.dumps import parse_dump
from micro_rt.readers.inputs import read_inputs

MARKS = {"utf-8": codecs.BOM_UTF8, "utf-16-le": codecs.BOM_UTF16_LE, "utf-16-be": codecs.BOM_UTF16_BE}


def as_input(folder, name, data, type_name, size):
    (folder / name).write_bytes(data)
    return read_inputs([str(folder / name)], [tensor(type_name, (size,))], None).arrays[0][0].tolist()


@pytest.mark.parametrize("encoding", MARKS)
def test_a_byte_order_mark_names_the_encoding(encoding):
    assert decode_text(MARKS[encoding] + "12 µs\r\n3\r4".encode(encoding)) == "12 µs\n3\n4"
    with pytest.raises(ModelError, match="an HTML page"):
        find_model(MARKS[encoding] + "<html>".encode(encoding), "m")


@pytest.mark.parametrize("encoding", MARKS)
def test_a_log_that_ends_inside_a_character_is_read(encoding):
    log = MARKS[encoding] + "output: 1, -2, 3\r\ndone é".encode(encoding)
    assert parse_dump(log[:-1], "int8", 3).values.tolist() == [1, -2, 3]


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize(
    ("written", "meant"),
    [(b"\xe9abc", b"\xe9abc"), (b"\xc3\xa9\xff\x80", b"\xc3\xa9\xff\x80"), (rb"\u00e9\\u", b"\xc3\xa9\\u")],
)
def test_a_c_string_holds_the_bytes_of_the_file(tmp_path, mark, written, meant):
    assert find_model(mark + b'char m[] = "' + written + b'TFL3";', "m")[0] == meant + b"TFL3"
    source = mark + b'// \xb5C\nconst uint8_t output[] = "' + written + b'";\n'
    assert as_input(tmp_path, "x.h", source, "uint8", 4) == list(meant)
    assert parse_dump(source, "uint8", 4).values.tolist() == list(meant)


@pytest.mark.parametrize(
    ("type_name", "text", "values"),
    [
        ("float32", "0x1.8p+1, -.25, 1E3, 2., -inf", [3, -0.25, 1000, 2, -np.inf]),
        ("float32", "0.5" + "0" * 100 + ", 1.5", [0.5, 1.5]),
        ("uint64", "18446744073709551615, 9223372036854775809", [2**64 - 1, 2**63 + 1]),
    ],
)
def test_tables_c_source_and_logs_share_one_number_grammar(tmp_path, type_name, text, values):
    source = f"{type_name}_t x[] = {{{text}}};"
    assert as_input(tmp_path, "x.csv", text.encode(), type_name, len(values)) == values
    assert as_input(tmp_path, "x.c", source.encode(), type_name, len(values)) == values
    assert parse_dump(f"output: {text}\n".encode(), type_name, len(values)).values.tolist() == values


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("content", [np.zeros(2), {"x": 1}, [1, 2]])
def test_a_pickle_is_known_by_its_first_bytes(protocol, content):
    assert FileType.PICKLE.matches(pickle.dumps(content, protocol))


@pytest.mark.parametrize("data", [b"\x80\x02\x01\x00", b"\x08\x01\x12\x00", b"\x1f\x8b\x00\x00", b"\xff\xfe\x00\xd8"])
def test_raw_memory_that_begins_like_another_file_is_still_memory(tmp_path, data):
    assert as_input(tmp_path, "x.dat", data, "uint8", 4) == list(data)
    assert parse_dump(data, "uint8", 4).values.tolist() == list(data)


def test_a_git_lfs_pointer_is_not_read_as_a_dump():
    with pytest.raises(InputError, match="git lfs pull"):
        parse_dump(b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", "int8", 1)
