"""A warning for an option that takes one value, but was given twice."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from longtail.runtime.console import log


class WarnsOfRepeats(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and not getattr(option, "is_flag", False):
                log.warning("warning: %s takes one value, so only the last is used", option.opts[0])
        return super().parse_args(ctx, args)
