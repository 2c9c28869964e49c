"""The entry point. Commands import the library when they run, so that help is quick."""

import sys
from typing import Annotated

from typer import Option, Typer

from longtail import __version__
from longtail.cli.audit import audit
from longtail.cli.compare import compare
from longtail.cli.evaluate import evaluate
from longtail.cli.export import export
from longtail.cli.forget import forget
from longtail.cli.hydrate import hydrate
from longtail.cli.init import init
from longtail.cli.label import label
from longtail.cli.normalise import normalise
from longtail.cli.predict import predict
from longtail.cli.repeats import WarnsOfRepeats
from longtail.cli.serve import serve
from longtail.cli.suggest import suggest
from longtail.cli.table import table
from longtail.runtime.console import exit_when_terminated, reporting_errors
from longtail.runtime.processor import share_cores


def _show_version(asked: bool) -> None:
    if asked:
        print(f"longtail {__version__}")
        raise SystemExit(0)


def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the release.")
    ] = False,
) -> None:
    """Detect hate speech and offensive language in tweets."""


def main() -> None:
    app = Typer(
        callback=_options,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    commands = (init, predict, evaluate, suggest, audit, label, serve, export, compare, table)
    for command in (*commands, normalise, hydrate, forget):
        app.command(cls=WarnsOfRepeats)(command)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    share_cores()
    exit_when_terminated()
    with reporting_errors():
        app(prog_name="longtail")
