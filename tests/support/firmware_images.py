"""Small firmware ELFs from C of our own, whose functions bear the names of a runtime's."""

import shutil
import subprocess

import pytest

ARM, RISCV = "arm-none-eabi-gcc", "riscv64-unknown-elf-gcc"
M4 = f"{ARM} -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard"
INTERPRETER = "_ZN6tflite16MicroInterpreter6InvokeEv"
ONERT_INTERPRETER = "_ZN11onert_micro13OMInterpreter3runEv"
CONV = "_ZN6tflite13reference_ops4ConvEPKfS2_"


def _in_c(symbol):
    return f"f{symbol.encode().hex()}"


def function(symbol, body="return *a;", attributes=""):
    head = f"float {_in_c(symbol)}(const float *a, const float *b)"
    return f'{head} __asm__("{symbol}");\n{attributes} {head} {{ {body} }}\n'


def dot_product(symbol, attributes=""):
    return function(symbol, "float s = 0; while (*a) s += *a++ * *b++; return s;", attributes)


def array(name, data, size=""):
    elements = ",".join(map(str, data))
    return f'const unsigned char a{name}[{size}] __asm__("{name}") __attribute__((aligned(16))) = {{{elements}}};\n'


def called(symbol, caller="_ZN6tflite4EvalEv"):
    """A function, and one of the runtime's that calls it."""
    return function(symbol, attributes="__attribute__((noinline))") + function(caller, f"return {_in_c(symbol)}(a, b);")


TFLM = function(INTERPRETER) + dot_product(CONV)


def tool(*words):
    if not shutil.which(words[0]):
        pytest.skip(f"needs {words[0]}")
    subprocess.run(words, check=True, capture_output=True)


def link(path, source, command=M4):
    """With the C library if the command has ``--specs``. A later ``-O`` wins."""
    compiler, *flags = command.split()
    library = ["-lm"] if "--specs" in command or compiler == "gcc" else ["-nostdlib", "-lgcc"]
    path.with_suffix(".c").write_text(source + "int main(void) { return 0; }\n", encoding="utf-8")
    tool(compiler, "-O2", path.with_suffix(".c"), *flags, *library, "-o", path)
    return path
