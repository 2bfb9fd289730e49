"""One random model through micro-rt and through a real runtime."""

import importlib
import warnings
from pathlib import Path

import micro_rt
from micro_rt.oracles.catalog import ORACLES
from micro_rt.oracles.process import OracleRefusalError
from micro_rt.runtime.api import program_for
from tests.support.bits import assert_same_bits

RECIPES = {
    name: recipe
    for file in sorted((Path(__file__).parent / "recipes").glob("*.py"))
    for name, recipe in getattr(
        importlib.import_module(f"tests.differential.recipes.{file.stem}"), "RECIPES", {}
    ).items()
}


def _may_die_first(case, target):
    """Of several failures micro-rt raises the refusal, but the runtime may meet a crash before it."""
    failures = program_for(case.model, target).failures
    return any(isinstance(failure.cause, micro_rt.UndefinedResultError) for failure in failures)


def compare(case, name, wheels):
    """Assert that micro-rt agrees with the oracle of that name, and say how.

    A verdict of "undefined" needs a symptom in the real runtime: a crash, a dependence on memory or a wrong result.
    """
    target = ORACLES[name].target
    try:
        with warnings.catch_warnings(action="ignore", category=micro_rt.HazardWarning):
            ours = micro_rt.run(case.model, case.inputs, target=target, engine="reference")
    except micro_rt.NotModelledError:
        return "not modelled"
    except (micro_rt.StatusError, micro_rt.UndefinedResultError) as error:
        ours = error
    theirs = wheels.run(name, case.model.source, case.inputs)
    if isinstance(ours, micro_rt.UndefinedResultError):
        symptom = wheels.instability(name, theirs, case.model.source, case.inputs)
        if not (symptom or isinstance(theirs, Exception)):
            symptom = wheels.wrongness(name, theirs, case.model.source, case.inputs)
        assert symptom, f"the runtime shows no fault, but {ours}"
        return f"undefined ({symptom})"
    if isinstance(theirs, Exception):
        assert isinstance(ours, Exception), f"micro-rt gives a value, but {theirs}"
        assert isinstance(theirs, OracleRefusalError) or _may_die_first(case, target), f"{ours}, but {theirs}"
        return "refused"
    assert not isinstance(ours, Exception), f"the runtime gives a value, but {ours}"
    assert_same_bits(ours, theirs)
    return "equal"
