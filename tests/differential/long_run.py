"""The differential tests at length: ``python -m tests.differential.long_run --models 20000``."""

import argparse
import sys
from collections import Counter

from hypothesis import HealthCheck, Phase, given, seed, settings

from tests.differential.comparison import RECIPES, compare
from tests.differential.rewrites import REWRITES, rewritten
from tests.support.random_models import cases
from tests.support.real_runtimes import LIVE_TARGETS, Wheels


def generate(recipe, count, start):
    """Distinct models, from many short runs: a long one mostly varies what it has already found."""
    found = {}

    @settings(
        max_examples=25, database=None, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(cases(recipe))
    def collect(case):
        found.setdefault(case.model.source, case)

    for attempt in range(1 + count // 5):
        if len(found) < count:
            seed(f"{start}/{attempt}")(collect)()
    return list(found.values())[:count]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=list(RECIPES), help="operator names, or chain (default: all)")
    parser.add_argument("--models", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--oracle", action="append", help="repeatable (default: tflm and litert-ref)")
    parser.add_argument("--rewrite", choices=REWRITES, help="change every model in this unusual way")
    arguments = parser.parse_args()

    tallies = {name: Counter() for name in arguments.oracle or LIVE_TARGETS}
    with Wheels() as wheels:
        for name in arguments.recipes:
            recipe = rewritten(RECIPES[name], REWRITES[arguments.rewrite]) if arguments.rewrite else RECIPES[name]
            for case in generate(recipe, -(-arguments.models // len(arguments.recipes)), arguments.seed):
                for oracle, tally in tallies.items():
                    try:
                        tally[compare(case, oracle, wheels)] += 1
                    except AssertionError as error:
                        tally["DISAGREE"] += 1
                        print(f"{oracle}: {error}\n{case!r}\n", flush=True)
    for oracle, tally in tallies.items():
        print(f"{oracle}: {tally.total()} models:", ", ".join(f"{n} {kind}" for kind, n in tally.most_common()))
    return int(any(tally["DISAGREE"] for tally in tallies.values()))


if __name__ == "__main__":
    sys.exit(main())
