"""circle-schema's generated bindings, as ``circle``.

Its package imports all of its 200 modules at once, which takes a fifth of a short command. A model needs about 20. So
each is entered in ``sys.modules`` beforehand, and runs when something in it is first asked for.
"""

import importlib.util
import sys
import threading
from pathlib import Path
from types import ModuleType

__all__ = ["circle"]

_PACKAGE = "circle_schema.v0_10.circle"
_lock = threading.RLock()


def _deferred(name: str, file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    module, pending = importlib.util.module_from_spec(spec), [spec.loader]

    def run_and_look_up(attribute: str) -> object:
        with _lock:
            if pending and not attribute.startswith("__") and (loader := pending.pop()):
                loader.exec_module(module)
        if attribute not in vars(module):
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        return vars(module)[attribute]

    vars(module)["__getattr__"] = run_and_look_up
    return module


def _defer_modules() -> None:
    root, *folders = _PACKAGE.split(".")
    if root not in sys.modules and (spec := importlib.util.find_spec(root)) and spec.origin:
        for file in Path(spec.origin).parent.joinpath(*folders).glob("[A-Z]*.py"):
            sys.modules[f"{_PACKAGE}.{file.stem}"] = _deferred(f"{_PACKAGE}.{file.stem}", file)


_defer_modules()
circle = importlib.import_module(_PACKAGE)
