"""Write the report from whichever units are finished, and list those that are not."""

from collections.abc import Iterator
from pathlib import Path

from longtail.analysis.bootstrap import RESAMPLES
from longtail.analysis.metrics import rounded
from longtail.reporting.tables import save_tables
from longtail.runtime.fingerprints import files_fingerprint
from longtail.runtime.outputs import read_json, write_json, write_text
from longtail.runtime.params import Params
from longtail.studies.combined.left_out_tables import choice, left_out_tables, validation_means
from longtail.studies.combined.results import Results
from longtail.studies.combined.settings import CombinedStudy
from longtail.studies.combined.strongest_tables import strongest_tables
from stages.stage import run

_INTERVALS = (
    f"The brackets hold a 95% interval from {RESAMPLES:,} resamples of the scored posts, paired "
    "for differences. It leaves out the luck of training."
)


def gaps(study: CombinedStudy, results: Results, plan: Path) -> Iterator[str]:
    """A sentence for each way in which the results fall short of the plan."""
    lists = {"These units are not finished": [n for n in study.units() if n not in results.units]}
    for name, result in results.units.items():
        path = plan / f"{name}.yaml"
        if path.exists() and result["settings"] != files_fingerprint(path):
            lists.setdefault("These units ran with other settings or code", []).append(name)
        for what in result.get("unavailable", ()):
            lists.setdefault(f"These units could not get {what}", []).append(name)
    for start, names in lists.items():
        if names:
            yield f"{start}: {', '.join(f'`{name}`' for name in names)}."


def main(params: Params, out: Path) -> None:
    study = params.get("study", CombinedStudy)
    paths = {name: out / f"metrics/runs/{name}.json" for name in study.units()}
    results = Results({name: read_json(path) for name, path in paths.items() if path.exists()})
    tables = [t for t in (*left_out_tables(study, results), *strongest_tables(results)) if t.rows]
    save_tables(out / "metrics/tables", tables)
    means = {name: area.estimate.value for name, area in validation_means(study, results).items()}
    write_json(out / "metrics/scores.json", {"left_out_validation_auc": rounded(means)})
    opening = "\n\n".join([choice(study, results), *gaps(study, results, out / "data/plan")])
    parts = [f"# Training on several data sets\n\n{opening}\n\n{_INTERVALS}\n"]
    write_text(out / "metrics/report.md", "\n".join(parts + [t.markdown() for t in tables]))
    print(opening)


if __name__ == "__main__":
    run(main)
