"""Models in firmware images. Each must come out as the very file that went in, since its checksum is compared."""

import io
import zipfile

import bincopy
import pytest

from micro_rt import ModelError, constant, load, one_layer_model, tensor
from micro_rt.errors import FileWarning
from tests.support.firmware_images import TFLM, array, link, tool
from tests.support.paths import ROOT

MODELS = sorted((ROOT / "golden" / "models").glob("*.tflite")) + sorted((ROOT / "golden" / "models").glob("*.circle"))
SMALL, OTHER = ((ROOT / "golden" / "models" / f"{name}.tflite").read_bytes() for name in ("one_weight", "digits_int8"))
CODE = b"\x08\0\0\0TFL3\0\x70\x47\0"
"""The identifier, as the code that checks it holds it."""


@pytest.mark.parametrize("filler", [b"\0", b"\xff"])
def test_a_model_s_end_is_found_without_a_symbol(filler):
    for path in MODELS:
        model = path.read_bytes()
        assert load(b"boot" + CODE + model + filler * 64 + CODE).source == model, path.name


def test_files_that_are_appended_as_metadata_belong_to_the_model():
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        files.writestr("labels.txt", "yes\nno\n")
    model = SMALL + archive.getvalue()
    assert load(b"boot" + model + b"more").source == model


def test_zeros_that_may_be_padding_are_a_doubt():
    x = tensor("int8", (3,), 1.0)
    model = one_layer_model("ADD", [x, constant("int8", [1, 2, 3], 1.0)], tensor("int8", (3,), 1.0)).source
    at = model.index(b"\3\0\0\0\1\2\3")
    pointer = next(p for p in range(0, at, 4) if int.from_bytes(model[p : p + 4], "little") == at - p)
    moved = bytearray(model + bytes(12 - len(model) % 16) + model[at : at + 7] + bytes(13))
    moved[pointer : pointer + 4] = (len(moved) - 20 - pointer).to_bytes(4, "little")
    with pytest.warns(FileWarning, match="whether its last zeros are padding"):
        assert load(b"boot" + moved + bytes(32)).source == moved


@pytest.mark.parametrize("form", ["elf32-littlearm", "ihex", "srec", "binary"])
def test_every_format_of_a_firmware(tmp_path, form):
    elf = link(tmp_path / "a.elf", TFLM + array("before", CODE) + array("g_model", SMALL) + array("after", b"1234"))
    tool("arm-none-eabi-objcopy", "--strip-all", "-O", form, elf, tmp_path / "image")
    assert load(tmp_path / "image").source == SMALL


@pytest.mark.parametrize(
    ("stored", "size", "expected"),
    [(SMALL + b"\0", "", SMALL), (SMALL, 4096, SMALL), (SMALL + b"v1.2.3", "", SMALL + b"v1.2.3")],
    ids=["string", "slot", "trailer"],
)
def test_an_array_that_is_longer_than_its_model(tmp_path, stored, size, expected):
    assert load(link(tmp_path / "a.elf", array("g_model", stored, size))).source == expected


def test_one_of_several_is_chosen_by_name(tmp_path):
    elf = link(tmp_path / "a.elf", array("_ZL4wake", SMALL) + array("digits", OTHER))
    with pytest.raises(ModelError, match=r"holds 2 models: .*wake at 0x.*Choose one, as in .*a\.elf:"):
        load(elf)
    assert (load(f"{elf}:wake").source, load(f"{elf}:digits").source) == (SMALL, OTHER)
    with pytest.raises(ModelError, match="holds no model 'sleep', but 2 models"):
        load(f"{elf}:sleep")


def test_or_by_address_unless_they_are_copies(tmp_path):
    image, path = bincopy.BinFile(), tmp_path / "a.hex"
    image.add_binary(SMALL, 0x0800_0000)
    image.add_binary(SMALL, 0x0804_0000)
    path.write_text(image.as_ihex(), encoding="utf-16", newline="\r\n")
    assert load(path).source == SMALL
    image.add_binary(OTHER, 0x0808_0000)
    path.write_text(image.as_ihex(), encoding="ascii")
    assert load(f"{path}:0x08080000").source == OTHER


def test_a_damaged_model_is_not_passed_over():
    with pytest.raises(ModelError, match="cut short"):
        load(b"boot" + SMALL[:-40])
    with pytest.raises(ModelError, match=r"holds 2 models: .*\(damaged\)"):
        load(b"boot" + SMALL + OTHER[:-40])


def test_files_without_a_model(tmp_path):
    elf = link(tmp_path / "a.elf", TFLM + array("identifier", CODE)).read_bytes()
    for data, message in [
        (elf, "an ELF program that holds no"),
        (elf[:200], "cut short or damaged"),
        (b":0400000001020304F2\n:00000001FF\n", "S-record file that holds no"),
        (b":0400000001020304F3\n:00000001FF\n", "damaged Intel HEX"),
        (b"UF2\nWQ]\x9e" + bytes(24) + SMALL, "UF2"),
    ]:
        with pytest.raises(ModelError, match=message):
            load(data)
