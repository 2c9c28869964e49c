import sys
from typing import Annotated

from typer import Argument, Option

from longtail.runtime.errors import LongtailError


def compare(
    before: Annotated[str, Argument(metavar="REV_A", help="A branch, commit or DVC experiment.")],
    after: Annotated[str, Argument(metavar="[REV_B]", help="The newer one.")] = "workspace",
    score: Annotated[
        str, Option(metavar="METRIC", help="The headline metric to judge by, such as hate_f1.")
    ] = "macro_f1",
    fail_on_regression: Annotated[
        bool,
        Option("--fail-on-regression", help="Fail on a real loss, or on metrics older than code."),
    ] = False,
) -> None:
    """Say in Markdown what changed between two revisions, and whether it is more than noise.

    It needs only Git: no data, no model and no DVC remote.

    Example: longtail compare main my-branch --fail-on-regression
    """
    from longtail.comparing.comparison import Comparison
    from longtail.comparing.markdown import markdown
    from longtail.comparing.revisions import Revision, project_root
    from longtail.comparing.runs import Run

    old, new = (Run.load(Revision.find(project_root(), name)) for name in (before, after))
    comparison = Comparison.of(old, new, score)
    sys.stdout.write(markdown(comparison))
    if fail_on_regression and (failures := comparison.failures()):
        raise LongtailError("; ".join(failures))
