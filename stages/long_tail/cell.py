"""Cross-validate one architecture on one set."""

from pathlib import Path

import pyarrow.parquet as pq

from longtail.analysis.metrics import confusion
from longtail.corpora.splits import Splits
from longtail.runtime.outputs import atomic_file, read_json, write_json
from longtail.runtime.params import Params
from longtail.studies.cross_validation import cross_validate
from longtail.studies.folds import BY_AUTHOR, BY_TWEET
from longtail.studies.settings import Cell, Experiment
from longtail.text.vector_table import VectorTable
from longtail.training.fit import work_folder
from stages.stage import run


def main(params: Params, out: Path, name: str, arch: str, variant: str) -> None:
    cell = Cell(set=name, arch=arch, variant=variant).name
    planned = read_json(out / f"data/plan/cells/{cell}.json")
    job = Experiment.model_validate(planned)
    normalised = out / f"data/sets/{name}/data/normalised"
    folders = {
        s: out / "data/vectors" / name / s for s in job.recipe.model_settings().vector_sources()
    }
    whole, column = Splits.load(normalised), BY_AUTHOR if job.by_author else BY_TWEET
    vectors = {source: VectorTable.load(folder) for source, folder in folders.items()}
    with work_folder(job.recipe, normalised, *folders.values(), purpose=planned) as work:
        answers, records = cross_validate(job.recipe, whole, column, job.split, vectors, work)
    with atomic_file(out / f"data/cells/{cell}.parquet") as path:
        pq.write_table(answers, path)

    true, (folds, predicted) = whole.training["label"].to_numpy(), (c.to_numpy() for c in answers)
    for fold, record in zip(sorted(set(folds)), records, strict=True):
        matrix = confusion(true[folds == fold], predicted[folds == fold], len(whole.classes))
        # A row of text for each true class keeps the file short enough to read in a diff.
        rows = (" ".join(map(str, row)) for row in matrix)
        record["confusion"] = dict(zip(whole.classes, rows, strict=True))
    write_json(out / f"metrics/cells/{cell}.json", records)


if __name__ == "__main__":
    run(main, "name", "arch", "variant")
