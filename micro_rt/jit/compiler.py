"""From routines to machine code, through llvmlite, which is imported only when something must be compiled."""

import sys
import threading
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any, NamedTuple

from micro_rt.jit.language import Code
from micro_rt.jit.lowered import Routine
from micro_rt.jit.processor import Processor

_lock = threading.Lock()
_compiled: dict[Routine, "Compiled"] = {}
"""Never emptied. Routines are independent of shapes and constants, so only a few hundred can exist."""


class Compiled(NamedTuple):
    address: int
    parameters: tuple[str, ...]


class Compiler:
    """An LLVM compiler for one processor. The code that it has loaded lives as long as it does."""

    def __init__(self, processor: Processor) -> None:
        from llvmlite import binding

        self._llvm, self.processor = binding, processor
        self.machine = binding.Target.from_triple(processor.triple).create_target_machine(
            cpu=processor.name, features=processor.features, opt=2, jit=True
        )
        self._engine: Any = None
        self._count = 0

    def module(self, routines: Iterable[Routine]) -> tuple[Any, dict[str, tuple[str, ...]]]:
        """The routines as an LLVM module, and the parameters of each by its symbol."""
        definitions, declarations, parameters = [], set(), {}
        for routine in routines:
            self._count += 1
            code = Code(self.processor)
            symbol = f"{routine.write.__name__}.{self._count}"
            routine.write(code, *routine.options)
            definitions.append(code.definition(symbol))
            declarations |= code.declarations
            parameters[symbol] = tuple(code.parameters)
        module = self._llvm.parse_assembly("\n".join([*sorted(declarations), *definitions]))
        module.triple, module.data_layout = self.processor.triple, str(self.machine.target_data)
        module.verify()
        passes = self._llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()  # The IR is vector code already. It only needs its variables put into registers.
        passes.run(module, self._llvm.create_pass_builder(self.machine, self._llvm.create_pipeline_tuning_options()))
        return module, parameters

    def load(self, routines: Collection[Routine]) -> list[Compiled]:
        module, parameters = self.module(routines)
        if self._engine is None:
            self._engine = self._llvm.create_mcjit_compiler(module, self.machine)
        else:
            self._engine.add_module(module)
        self._engine.finalize_object()
        return [Compiled(self._engine.get_function_address(symbol), names) for symbol, names in parameters.items()]


def is_available() -> bool:
    """Whether code can be generated here. The first call imports llvmlite."""
    with _lock:
        return _host_compiler() is not None


def multiplies_bytes() -> bool:
    """Whether sums of bytes are faster here than sums of int16 pairs. The first call imports llvmlite."""
    with _lock:
        return bool((compiler := _host_compiler()) and compiler.processor.dot_lanes)


def has_started() -> bool:
    return bool(_compiled)


def missing(routines: Iterable[Routine]) -> list[Routine]:
    """Those that have not been compiled yet."""
    return [routine for routine in dict.fromkeys(routines) if routine not in _compiled]


def compiled(routines: Collection[Routine]) -> dict[Routine, Compiled]:
    """The routines as code for this machine, given that it `is_available`."""
    with _lock:
        if new := missing(routines):
            compiler = _host_compiler()
            assert compiler is not None
            _compiled.update(zip(new, compiler.load(new), strict=True))
        return {routine: _compiled[routine] for routine in routines}


@cache
def _host_compiler() -> Compiler | None:
    """None without a recent llvmlite, or where the system forbids executable memory."""
    if sys.byteorder != "little" or sys.maxsize < 2**32:
        return None
    try:
        from llvmlite import binding

        binding.check_jit_execution()
    except (ImportError, OSError):
        return None
    if binding.llvm_version_info < (20,):
        return None
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    try:
        features = binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on every system, and then the name implies them.
        features = ""
    return Compiler(Processor(binding.get_process_triple(), binding.get_host_cpu_name(), features))
