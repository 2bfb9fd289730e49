"""``micro-rt validate``."""

from pathlib import Path

import click

from micro_rt.cli import options, terminal
from micro_rt.cli.command import Command
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.diagnosis.validation import validate
from micro_rt.model.reader import load
from micro_rt.oracles.catalog import ORACLES
from micro_rt.oracles.oracle import Oracle
from micro_rt.reports.validation import OracleReport
from micro_rt.runtime.api import program_for

DEFAULT_COUNT = 100


@click.command("validate", cls=Command, has_page=True)
@options.model
@click.option("--oracle", "name", type=click.Choice(list(ORACLES)), required=True, help="The real runtime.")
@click.option("--oracle-python", type=options.PATH, metavar="PYTHON", help="A Python that has the runtime installed.")
@options.target("the one that the oracle stands for, or else the model's")
@options.count(f"{DEFAULT_COUNT}, or all of --input if that has more")
@options.seed
@input_files
@options.engine
@options.threads
def command(
    model_path: Path,
    name: str,
    oracle_python: Path | None,
    target: str | None,
    count: int | None,
    seed: int,
    inputs: InputFiles,
    engine: str,
    threads: int | None,
) -> OracleReport:
    """Compare a target's predictions with a real runtime."""
    program = program_for(load(model_path), ORACLES[name].target if target is None else target)
    vectors = inputs.filled_up(program, count, DEFAULT_COUNT, seed, engine, threads)
    with Oracle(name, oracle_python) as oracle:
        version = oracle.version
        with terminal.progress(f"Running {name}", len(vectors)) as advance:
            validation = validate(program, vectors, oracle, advance)
    return OracleReport(program, validation.findings, validation, vectors, name, version)
