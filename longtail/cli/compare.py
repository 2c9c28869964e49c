"""The commands that compare runs: compare and table."""

import sys
from typing import Annotated, Literal

from typer import Argument, Option

from longtail.core.errors import LongtailError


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
    details: Annotated[
        bool | None,
        Option(help="Add every changed figure. By default, a terminal gets only the summary."),
    ] = None,
) -> None:
    """Say in Markdown what changed between two revisions, and whether it is more than noise.

    It needs only Git: no data, no model and no DVC remote.

    Example: longtail compare main my-branch --fail-on-regression
    """
    from longtail.evaluation.comparison import Comparison, Run
    from longtail.evaluation.revisions import Revision, project_root
    from longtail.reports.comparison import comparison_markdown

    old, new = (Run.load(Revision.find(project_root(), name)) for name in (before, after))
    comparison = Comparison.of(old, new, score)
    details = not sys.stdout.isatty() if details is None else details
    sys.stdout.write(comparison_markdown(comparison, details=details))
    if fail_on_regression and (failures := comparison.failures()):
        raise LongtailError("; ".join(failures))


def table(
    revisions: Annotated[
        list[str], Argument(metavar="REV...", help="Branches, commits, experiments or workspace.")
    ],
    file_format: Annotated[Literal["markdown", "latex"], Option("--format")] = "markdown",
    role: Annotated[str, Option(help="teacher, student or baseline.")] = "teacher",
    score: Annotated[
        list[str] | None, Option(metavar="METRIC", help="A headline metric. Repeatable.")
    ] = None,
    test: Annotated[
        list[str] | None, Option(help="A test set; all if left out. Repeatable.")
    ] = None,
) -> None:
    """Print the scores of any number of revisions or experiments as a short table, for a paper.

    Example: longtail table main with-student cnn-gru --format latex
    """
    from longtail.evaluation.comparison import Run
    from longtail.evaluation.metrics import KEY_RESULTS
    from longtail.evaluation.revisions import Revision, project_root
    from longtail.reports.comparison import paper_table

    runs = [Run.load(Revision.find(project_root(), name)) for name in revisions]
    scores = paper_table(runs, role, score or list(KEY_RESULTS), test or [])
    sys.stdout.write(scores.latex() if file_format == "latex" else scores.markdown())
