"""``micro-rt validate``."""

from pathlib import Path

import click

from micro_rt.cli import options, terminal
from micro_rt.cli.boards import BoardFlags, board_flags
from micro_rt.cli.command import Command
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.cli.model_files import open_model_or_bundle
from micro_rt.diagnosis.board import diagnose
from micro_rt.diagnosis.streaming import Stream
from micro_rt.diagnosis.validation import validate
from micro_rt.errors import InputError
from micro_rt.oracles.agent import Agent
from micro_rt.oracles.catalog import ORACLES
from micro_rt.oracles.oracle import Oracle
from micro_rt.reports.report import Report
from micro_rt.reports.validation import BoardReport, OracleReport

DEFAULT_COUNT = 100


@click.command("validate", cls=Command, has_page=True)
@options.model_or_bundle
@click.option("--oracle", "name", type=click.Choice(list(ORACLES)), help="The real runtime.")
@click.option("--oracle-python", type=options.PATH, metavar="PYTHON", help="A Python that has the runtime installed.")
@board_flags
@options.target("the one that the oracle stands for, or else the bundle's or the model's")
@options.count(f"{DEFAULT_COUNT}, or all of --input if that has more")
@options.seed
@input_files
@options.engine
@options.threads
def command(
    model_path: Path,
    name: str | None,
    oracle_python: Path | None,
    board: BoardFlags,
    target: str | None,
    count: int | None,
    seed: int,
    inputs: InputFiles,
    engine: str,
    threads: int | None,
) -> Report:
    """Compare a target's predictions with a real runtime, or with a board."""
    _require_one_oracle(name, oracle_python, board)
    program, bundle = open_model_or_bundle(model_path, ORACLES[name].target if name and target is None else target)
    stored = bundle.vectors.inputs if bundle else None
    vectors = inputs.filled_up(program, count, DEFAULT_COUNT, seed, engine, threads, stored)
    if name:
        with Oracle(name, oracle_python) as oracle:
            version = oracle.version
            with terminal.progress(f"Running {name}", len(vectors)) as advance:
                validation = validate(program, vectors, oracle, advance)
        return OracleReport(program, validation.findings, validation, vectors, name, version)
    with board.connect() as connection, terminal.progress("Running on the board", len(vectors)) as advance:
        agent = Agent(connection, program, board.timeout)
        evidence = Stream(program, vectors, agent).run(advance)
    diagnosis = diagnose(program, vectors.inputs, evidence, engine=engine, threads=threads)
    return BoardReport(program, vectors.findings, vectors.inputs, bundle, diagnosis, vectors, agent.link.repeats)


def _require_one_oracle(name: str | None, python: Path | None, board: BoardFlags) -> None:
    if [name, board.port, board.command].count(None) != 2:
        raise InputError(f"give one of --board, --board-command and --oracle NAME. Choose from: {', '.join(ORACLES)}")
    if python and not name:
        raise InputError("--oracle-python needs --oracle")
    if board.baud and board.port is None:
        raise InputError("--baud needs --board")
    if board.timeout and name:
        raise InputError("--board-timeout needs --board or --board-command")
