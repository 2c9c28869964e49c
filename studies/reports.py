"""What the reports of the studies have in common."""

from collections.abc import Sequence
from pathlib import Path

from longtail.core.paths import files_under
from longtail.evaluation.intervals import RESAMPLES
from longtail.reports.document import Table
from longtail.text.vector_sources import DownloadSource, TrainedSource, TransformerSource
from studies.settings import TWEETEVAL, Pretraining

INTERVALS = (
    f"The brackets hold a 95% interval from {RESAMPLES:,} resamples of the scored tweets, paired "
    "for differences. It leaves out the luck of training, since each model has one seed."
)


def describe_vectors(job: Pretraining) -> str:
    source = job.source
    if isinstance(source, TransformerSource):
        return f"the input table of {source.checkpoint}, reduced to at most {source.width}-d"
    if isinstance(source, TrainedSource):
        corpus = "TweetEval" if job.corpus == TWEETEVAL else job.corpus
        return f"{source.width}-d {source.kind} trained on {corpus}"
    return source.name if isinstance(source, DownloadSource) else f"the file {source.path}"


def departures_note(departures: list[str]) -> str:
    return f"Departures from the paper: {'; '.join(dict.fromkeys(departures))}."


def study_report(paper: str, tables: Sequence[Table], plots: Path) -> str:
    """Every table and picture, for a file in the study's `metrics` folder."""
    pictures = (f"![{path.stem}](../plots/{path.name})\n" for path in files_under(plots))
    parts = [f"# {paper}, reproduced\n", *(table.markdown() for table in tables)]
    return "\n".join([*parts, "## Pictures\n", *pictures])
