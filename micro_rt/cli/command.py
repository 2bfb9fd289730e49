"""What all commands share: each returns a `Report`, which is printed here and decides the exit code."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from micro_rt.cli import terminal
from micro_rt.cli.exit_codes import ExitCode, exit_code_of
from micro_rt.cli.firmware_targets import firmware_record
from micro_rt.reports.report import Report


class Command(click.Command):
    """A command on which ``--input A B`` means ``--input A --input B``, for options whose metavar ends in dots.

    It takes ``--json``, and if it ``has_page``, ``--report``.
    """

    def __init__(self, *, has_page: bool = False, **settings: Any) -> None:
        super().__init__(**settings)
        if has_page:
            explanation = "Also write the result, with charts, as one self-contained HTML page."
            self.params.append(click.Option(["--report", "page"], metavar="FILE.html", help=explanation))
        self.params.append(click.Option(["--json"], is_flag=True, help="Print one JSON object, for errors too."))

    def invoke(self, ctx: click.Context) -> ExitCode:
        as_json, path = ctx.params.pop("json"), ctx.params.pop("page", None)
        if path is not None:
            from micro_rt.reports import page  # Jinja2 is slow to import

            page.require_writable(Path(path))
        report: Report = super().invoke(ctx)
        if path is not None:
            source = ctx.params["model_path"].resolve()
            page.write_page(Path(path), report, str(self.name), source.name)
        terminal.show(report, as_json, firmware_record(ctx))
        return exit_code_of(report.error) if report.error else ExitCode.OK if report.match else ExitCode.MISMATCH

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        owners = list(self._owners(args))
        if "" not in owners and any(isinstance(each, click.Argument) for each in self.params) and any(owners):
            owners[max(at for at, owner in enumerate(owners) if owner)] = ""  # as in --input A MODEL
        spread = ([owner, word] if owner else [word] for owner, word in zip(owners, args, strict=True))
        return super().parse_args(ctx, [word for words in spread for word in words])

    def _owners(self, words: list[str]) -> Iterator[str | None]:
        """For each word: the flag that it is a further value of, "" if it is an argument, and otherwise None."""
        options = (each for each in self.params if isinstance(each, click.Option) and not each.is_flag)
        takes_many = {flag: (each.metavar or "").endswith("...") for each in options for flag in each.opts}
        owner, is_value = "", False
        for at, word in enumerate(words):
            if is_value:
                is_value = False
                yield None
            elif word == "--":
                yield from [""] * (len(words) - at)
                return
            elif word.startswith("-") and word != "-":
                flag = word.partition("=")[0]
                owner, is_value = flag if takes_many.get(flag) else "", word in takes_many
                yield None
            else:
                yield owner
