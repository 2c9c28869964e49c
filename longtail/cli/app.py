"""The entry point, which sets the process up and gathers the commands.

Each command imports the library inside its function, so that `longtail --help` is quick.
"""

import sys
from collections import Counter
from typing import Annotated, Any

from typer import Option, Typer
from typer.core import TyperCommand

from longtail import __version__
from longtail.cli.compare import compare, table
from longtail.cli.data import audit, forget, hydrate, normalise, suggest
from longtail.cli.init import init
from longtail.cli.label import label
from longtail.cli.models import evaluate, export, predict, serve, train
from longtail.core.console import exit_when_terminated, log, reporting_errors
from longtail.core.hardware import collect_less_garbage, share_cores


class _WarnsOfRepeats(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and not getattr(option, "is_flag", False):
                log.warning("warning: %s takes one value, so only the last is used", option.opts[0])
        return super().parse_args(ctx, args)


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
    commands = (init, train, predict, evaluate, suggest, audit, label, serve, export)
    for command in (*commands, compare, table, normalise, hydrate, forget):
        app.command(cls=_WarnsOfRepeats)(command)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    share_cores()
    collect_less_garbage()
    exit_when_terminated()
    with reporting_errors():
        app(prog_name="longtail")
