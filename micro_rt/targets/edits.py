"""The ways in which one runtime differs from another. ``operators`` and ``types`` are separated by spaces."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce, wraps
from typing import Any, TypeAlias

from micro_rt.model.graph import Model
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.targets.declaration import Runtime
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.table import Check, Requests, Support

Edit: TypeAlias = Callable[[Runtime], Runtime]


def together(*edits: Edit) -> Edit:
    return lambda runtime: reduce(lambda edited, each: each(edited), edits, runtime)


def edit(operators: str, **fields: Any) -> Edit:
    """These fields of the table entries were different."""
    return _each_entry(operators, lambda entry: replace(entry, **fields))


def setting(operators: str, **settings: object) -> Edit:
    return _each_entry(operators, lambda entry: entry.tuned(**settings))


def hazard(operators: str, bug: Hazard, **settings: object) -> Edit:
    """The operators had this bug, whose results these settings reproduce."""
    return _each_entry(operators, lambda entry: replace(entry, hazards=(*entry.hazards, bug)).tuned(**settings))


def checked(operators: str, *checks: Check) -> Edit:
    return _each_entry(operators, lambda entry: replace(entry, checks=(*entry.checks, *checks)))


def asserted(operators: str, *checks: Check) -> Edit:
    return _each_entry(operators, lambda entry: replace(entry, asserts=(*entry.asserts, *checks)))


def checked_as_it_runs(operators: str, *checks: Check) -> Edit:
    return _each_entry(operators, lambda entry: replace(entry, run_checks=(*entry.run_checks, *checks)))


def wrapped(operators: str, change: Callable[[Node, Call], Call]) -> Edit:
    """The operators' calls pass through ``change``. Their settings stay open to `setting`."""

    def wrap(entry: Support) -> Support:
        @wraps(entry.configure)
        def configure(node: Node, **settings: object) -> Call:
            return change(node, entry.configure(node, **settings))

        return replace(entry, configure=configure)

    return _each_entry(operators, wrap)


def spared(operators: str, hazard_id: str) -> Edit:
    """The operators did not have this bug yet."""
    return _each_entry(
        operators, lambda entry: replace(entry, hazards=tuple(each for each in entry.hazards if each.id != hazard_id))
    )


def unchecked(operators: str, *checks: Check, instead: Check | None = None) -> Edit:
    """The operators did not make these of their load checks."""

    def change(entry: Support) -> Support:
        assert set(checks) <= set(entry.checks), f"{operators} lacks one of the checks"
        return replace(
            entry, checks=tuple(filter(None, (instead if each in checks else each for each in entry.checks)))
        )

    return _each_entry(operators, change)


def common_check(check: Check, *, was: Check) -> Edit:
    """One of the checks that are made on every operator was another."""
    return lambda runtime: replace(
        runtime, common_checks=tuple(was if each is check else each for each in runtime.common_checks)
    )


def model_check(check: Callable[[Model], object]) -> Edit:
    """The runtime also made this check of the model as a whole."""
    return lambda runtime: replace(runtime, model_checks=(*runtime.model_checks, check))


def lacking(operators: str, types: str = "") -> Edit:
    """The operators had no kernel for these types or, without types, did not exist."""

    def narrow(entry: Support) -> Support:
        return replace(entry, types=" ".join(each for each in entry.types.split() if each not in types.split()))

    def remove(runtime: Runtime) -> Runtime:
        names = operators.split()
        assert set(names) <= set(runtime.operators), f"the table lacks one of {operators}"
        return replace(runtime, operators={key: entry for key, entry in runtime.operators.items() if key not in names})

    return _each_entry(operators, narrow) if types else remove


def scratch(operators: str, requests: Requests) -> Edit:
    changed = dict.fromkeys(operators.split(), requests)
    return lambda runtime: replace(runtime, scratch={**runtime.scratch, **changed})


def _each_entry(operators: str, change: Callable[[Support], Support]) -> Edit:
    def apply(runtime: Runtime) -> Runtime:
        entries = runtime.operators
        return replace(runtime, operators={**entries, **{name: change(entries[name]) for name in operators.split()}})

    return apply
