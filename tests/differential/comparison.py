"""One random model through micro-rt and through a real runtime."""

import importlib
import warnings
from pathlib import Path

import micro_rt
from micro_rt.oracles import OracleAbortError, OracleRefusalError
from micro_rt.runtime.api import program_for
from tests.support.bits import assert_same_bits

RECIPES = {
    name: recipe
    for file in sorted((Path(__file__).parent / "recipes").glob("*.py"))
    for name, recipe in getattr(
        importlib.import_module(f"tests.differential.recipes.{file.stem}"), "RECIPES", {}
    ).items()
}


def _may_die_first(case, oracle):
    """Of several failures micro-rt raises the refusal, but the runtime may meet a crash before it."""
    failures = program_for(case.model, oracle.spec.target).failures
    return any(isinstance(failure.cause, micro_rt.UndefinedResultError) for failure in failures)


def compare(case, oracle):
    """Assert that both agree, and say how. Where micro-rt predicts nothing, there is nothing to compare."""
    try:
        with warnings.catch_warnings(action="ignore", category=micro_rt.HazardWarning):
            ours = micro_rt.run(case.model, case.inputs, target=oracle.spec.target, engine="reference")
    except micro_rt.NotModelledError:
        return "not modelled"
    except micro_rt.UndefinedResultError:
        return "undefined"
    except micro_rt.StatusError as error:
        ours = error
    try:
        theirs = oracle.run(case.model.source, case.inputs).outputs
    except (OracleRefusalError, OracleAbortError) as error:
        assert isinstance(ours, Exception), f"micro-rt gives a value, but {error}"  # noqa: PT017
        assert isinstance(error, OracleRefusalError) or _may_die_first(case, oracle), f"{ours}, but {error}"  # noqa: PT017
        return "refused"
    assert not isinstance(ours, Exception), f"the runtime gives a value, but {ours}"
    assert_same_bits(ours, theirs)
    return "equal"
