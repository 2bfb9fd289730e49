"""Tables that are put together from one module per operator family, and import those modules as late as they can."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache

from micro_rt.targets.table import Support, Table

_COMMON = {
    "weighted": "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED",
    "pooling": "AVERAGE_POOL_2D MAX_POOL_2D",
    "arithmetic": "ADD MUL",
    "activations": "LOGISTIC",
    "conversions": "QUANTIZE DEQUANTIZE",
    "reducers": "MEAN",
    "shapes": "RESHAPE",
    "softmax": "SOFTMAX",
}
_HOMES = {name: family for family, names in _COMMON.items() for name in names.split()}
"""Where the commonest operators live, so that most models start without the other families. The rest are searched."""


class _LazyTable(Mapping[str, Support]):
    def __init__(self, find: Callable[[str], Support | None], names: Callable[[], Iterable[str]]) -> None:
        self._find, self._names = cache(find), cache(lambda: tuple(dict.fromkeys(names())))

    def __getitem__(self, name: str) -> Support:
        if (entry := self._find(name)) is None:
            raise KeyError(name)
        return entry

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())


def gather(package: str, table: str = "OPERATORS") -> Table:
    """The tables of this name in all modules of a package, as one table."""

    def tables(family: str | None = None) -> Iterator[Table]:
        for module in _modules(package):
            if family in (None, module):
                yield getattr(importlib.import_module(f"{package}.{module}"), table, {})

    return _LazyTable(
        lambda name: next((each[name] for each in tables(_HOMES.get(name)) if name in each), None),
        lambda: (name for each in tables() for name in each),
    )


def overlay(*tables: Table) -> Table:
    """All entries. Of several for one operator, the last counts."""
    return _LazyTable(
        lambda name: next((each[name] for each in reversed(tables) if name in each), None),
        lambda: (name for each in tables for name in each),
    )


def adjusted(table: Table, change: Callable[[str, Support], Support]) -> Table:
    """The table with ``change(name, entry)`` for every entry."""
    return _LazyTable(lambda name: change(name, table[name]) if name in table else None, lambda: table)


@cache
def _modules(package: str) -> list[str]:
    return [module.name for module in pkgutil.iter_modules(importlib.import_module(package).__path__)]
