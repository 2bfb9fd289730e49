"""The target that an ELF file shows. The expected one follows from the flags that the file was built with."""

import random

import pytest

from micro_rt.errors import InputError, MicroRtError, NotModelledError
from micro_rt.readers.firmware import identify
from tests.support.commands import cli
from tests.support.firmware_images import (
    ARM,
    CONV,
    INTERPRETER,
    M4,
    ONERT_INTERPRETER,
    RISCV,
    TFLM,
    array,
    called,
    dot_product,
    function,
    link,
    tool,
)
from tests.support.paths import ROOT

MODEL = ROOT / "golden" / "models" / "one_weight.tflite"
CMSIS_NN = TFLM + called("arm_convolve_s8")
WITH_EXPF = TFLM + "float expf(float);" + function("softmax", "return expf(*a);", "__attribute__((used, retain))")
HARD = f"{ARM} -mfloat-abi=hard"
RV32IMC, RV32IMAFC = f"{RISCV} -march=rv32imc -mabi=ilp32", f"{RISCV} -march=rv32imafc -mabi=ilp32f"
FUSED_AS_DATA = 'float x = *a; __asm__ volatile("b 1f; .word 0x0a00eea0; 1:"); return x;'


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return link(tmp_path_factory.mktemp("c++") / "firmware.elf", CMSIS_NN + array("g_model", MODEL.read_bytes()))


@pytest.mark.parametrize(
    ("source", "command", "target"),
    [
        (TFLM, f"{ARM} -mcpu=cortex-m0plus", "tflm@cortex-m0plus"),
        (TFLM, f"{ARM} -mcpu=cortex-m23", "tflm@cortex-m0plus"),
        (TFLM, f"{ARM} -mcpu=cortex-m3", "tflm@cortex-m3"),
        (TFLM, f"{ARM} -mcpu=cortex-m4 -mfloat-abi=soft", "tflm@cortex-m3"),
        (TFLM, M4, "tflm@cortex-m4"),
        (TFLM, f"{M4} -mfloat-abi=softfp -Os", "tflm@cortex-m4"),
        (TFLM, f"{M4} -O0", "tflm@cortex-m4+no-fma"),
        (TFLM, f"{M4} -ffp-contract=off -Os", "tflm@cortex-m4+no-fma"),
        (TFLM, f"{HARD} -mcpu=cortex-m7 -mfpu=fpv5-sp-d16", "tflm@cortex-m4"),
        (TFLM, f"{HARD} -mcpu=cortex-m7 -mfpu=fpv5-d16", "tflm@cortex-m7"),
        (CMSIS_NN, f"{HARD} -mcpu=cortex-m33", "cmsis-nn@cortex-m4"),
        (CMSIS_NN, f"{HARD} -mcpu=cortex-m55", "cmsis-nn@cortex-m55"),
        (TFLM + function("arm_rfft_fast_f32") + function("arm_max_q7"), M4, "tflm@cortex-m4"),
        (TFLM, RV32IMC, "tflm@rv32imc"),
        (TFLM, RV32IMAFC, "tflm@rv32imafc"),
        (TFLM, f"{RV32IMAFC} -O0", "tflm@rv32imafc+no-fma"),
        (TFLM + function("esp_nn_conv_s8_opt") + function("esp_nn_conv_s8_ansi"), RV32IMC, "esp-nn@rv32imc"),
        (TFLM + function("esp_nn_conv_s8_ansi"), RV32IMC, "esp-nn@rv32imc+ansi"),
        (TFLM + function("esp_nn_conv_s8_esp32p4"), RV32IMAFC, "esp-nn@esp32-p4"),
        (called("arm_softmax_s8", ONERT_INTERPRETER), M4, "onert-micro@cortex-m4+cmsis-pal"),
        (function(ONERT_INTERPRETER) + function("lib_expi"), M4, "onert-micro@cortex-m4+tizenrt-libm"),
        (WITH_EXPF, f"{M4} --specs=nosys.specs -O0", "tflm@cortex-m4+no-fma"),  # although newlib's expf fuses
        (WITH_EXPF, f"{RV32IMAFC} --specs=picolibc.specs -Wl,--no-gc-sections", "tflm@rv32imafc+picolibc"),
        (TFLM + function("_ZN6tflite4EvalEv", FUSED_AS_DATA), f"{M4} -O1", "tflm@cortex-m4+no-fma"),
    ],
    ids=lambda value: value[:60] if "{" not in value else "",
)
def test_a_build_names_its_target_without_doubt(tmp_path, source, command, target):
    found = identify(link(tmp_path / "a.elf", source, command))
    assert (found.target.name, found.findings.doubts) == (target, [])


@pytest.mark.parametrize(
    ("source", "command", "doubt"),
    [
        (CMSIS_NN, f"{ARM} -mcpu=cortex-m4 -mfloat-abi=soft", "runs other kernels"),
        (TFLM, f"{RISCV} -march=rv32imafdc -mabi=ilp32d", "no modelled CPU has this FPU"),
        (TFLM + called("arm_softmax_s8", "application"), M4, "no call from the runtime"),
        (
            TFLM + function("_ZN6tflite1fEv", '__asm__(".inst.w 0xee300a20"); return 0;'),
            f"{ARM} -mcpu=cortex-m4",
            "an FPU that",
        ),
        (TFLM + function("__aeabi_dmul"), f"{HARD} -mcpu=cortex-m7", "without doubles"),
        (TFLM + function("expf"), M4, "no symbol shows the C library"),
        (TFLM + dot_product(CONV + "i", '__attribute__((optimize("O0")))'), M4, "some kernels fuse"),
        (
            TFLM + function("_ZN6tflite4EvalEv", '__asm__("vfma.f32 q0, q1, q2"); return 0;'),
            f"{HARD} -mcpu=cortex-m55",
            "vectorized",
        ),
        (TFLM, f"{M4} -Ofast --specs=nosys.specs", "fast maths"),
        (TFLM + '__asm__(".ident \\"Component: Arm Compiler for Embedded 6.21\\"");', M4, "Arm Compiler"),
        (TFLM + function("conv.lto_priv.0"), M4, "link-time"),
    ],
    ids=lambda value: value[:60] if "{" not in value else "",
)
def test_what_no_target_models_is_a_doubt(tmp_path, source, command, doubt):
    assert doubt in " ".join(identify(link(tmp_path / "a.elf", source, command)).findings.doubts)


@pytest.mark.parametrize(
    ("source", "command", "error", "message"),
    [
        (TFLM, f"{M4} -s", InputError, "stripped"),
        (TFLM, f"{M4} -c", InputError, "object file"),
        (function("blink"), M4, InputError, "not those of onert-micro, tflm, cmsis-nn, esp-nn"),
        (TFLM + function(ONERT_INTERPRETER), M4, InputError, "links onert-micro and tflm"),
        (TFLM + function("xa_nn_conv2d"), M4, NotModelledError, "Cadence"),
        (CMSIS_NN, RV32IMC, NotModelledError, "cmsis-nn on rv32imc"),
        (TFLM, f"{ARM} -mcpu=cortex-r5", NotModelledError, "no Cortex-M"),
        (function(INTERPRETER), RISCV, NotModelledError, "64-bit RISCV"),
    ],
    ids=lambda value: value if isinstance(value, str) and "{" not in value else "",
)
def test_nothing_is_guessed(tmp_path, source, command, error, message):
    with pytest.raises(error, match=message):
        identify(link(tmp_path / "a.elf", source, command))


def test_without_attributes_the_core_is_unknown(firmware, tmp_path):
    tool("arm-none-eabi-objcopy", "-R", ".ARM.attributes", firmware, tmp_path / "a.elf")
    with pytest.raises(InputError, match=r"no \.ARM\.attributes"):
        identify(tmp_path / "a.elf")


def test_damage_gives_only_our_own_errors(firmware, tmp_path):
    whole, path, rng, refused = firmware.read_bytes(), tmp_path / "a.elf", random.Random(0), 0
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="cut short or damaged"):
        identify(path)
    for _ in range(100):
        data = bytearray(whole)
        for _ in range(8):
            data[rng.randrange(-1400, 52)] = rng.choice([0, 1, 0x7F, 0xFF])  # the tables, and the file's header
        path.write_bytes(data)
        try:
            identify(path)
        except MicroRtError:
            refused += 1
    assert refused > 20


def test_a_command_takes_the_firmware_as_model_and_target(firmware):
    outcome = cli("inspect", firmware, "--target", firmware, "--json")
    assert outcome.json["target"] == "cmsis-nn@cortex-m4"
    for evidence in (
        "arm_convolve_s8",
        "Armv7E-M",
        "tflite::reference_ops::Conv",
        "+single-rounding",
        "date",
        "check --dump",
    ):
        assert evidence in outcome.err
    (record,) = outcome.json["firmwares"]
    assert (record["path"], record["target"], record["doubts"]) == (str(firmware), "cmsis-nn@cortex-m4", [])
    assert ("+single-rounding" in record["not_shown"], "Armv7E-M" in record["evidence"]["CPU"]) == (True, True)
    without = cli("inspect", firmware, "--json")
    assert (f"add --target {firmware}" in without.err, "firmwares" in without.json) == (True, False)


def test_options_can_follow_the_path(firmware):
    outcome = cli("diff", MODEL, "--target", firmware, "--target", f"{firmware}+single-rounding", expect=1)
    assert "cmsis-nn@cortex-m4+single-rounding" in outcome.out


def test_a_name_wins_over_a_file_and_a_missing_file_is_no_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tflm").write_bytes(b"\x7fELF")
    assert cli("inspect", MODEL, "--target", "tflm", "--json").json["target"] == "tflm"
    assert "cannot read gone.elf" in cli("inspect", MODEL, "--target", "gone.elf", expect=2).err
    assert "not an ELF file" in cli("inspect", MODEL, "--target", MODEL, expect=2).err
