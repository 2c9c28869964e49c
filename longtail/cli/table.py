import sys
from typing import Annotated, Literal

from typer import Argument, Option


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
    from longtail.analysis.headlines import KEY_RESULTS
    from longtail.comparing.paper_table import paper_table
    from longtail.comparing.revisions import Revision, project_root
    from longtail.comparing.runs import Run

    runs = [Run.load(Revision.find(project_root(), name)) for name in revisions]
    found = paper_table(runs, role, score or list(KEY_RESULTS), test or [])
    sys.stdout.write(found.latex() if file_format == "latex" else found.markdown())
