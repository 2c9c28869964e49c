"""Write the paper's Tables 1 to 3 and Figure 2, with the teacher beside the student."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from longtail.analysis.agreement import solid_agreement
from longtail.analysis.results import outcome_of
from longtail.analysis.uniqueness import NO_WORDS
from longtail.corpora.splits import Splits
from longtail.reporting.pictures import draw_confusion
from longtail.reporting.tables import save_tables
from longtail.runtime.outputs import read_json, write_json, write_text
from longtail.runtime.params import Params
from longtail.scoring.folder import TRAINING_RECORD, trained_roles
from longtail.shards import read_manifest, read_shards
from longtail.studies.offenseval.departures import departures
from longtail.studies.offenseval.pool_table import pool_table
from longtail.studies.offenseval.score_tables import class_table, interval_table
from longtail.studies.reports import study_report
from stages.stage import run


def main(params: Params, out: Path) -> None:
    splits, pool = Splits.load(out / "data/splits"), out / "data/pool"
    selection, roles = read_json(out / "metrics/selection.json"), trained_roles(out / "models")
    candidates, teacher = list(selection["candidates"]), selection["teacher"]
    outcomes = {
        test: {
            name: outcome_of(
                splits,
                test,
                pq.ParquetFile(out / f"data/predictions/{test}/{name}.parquet").read(),
                np.full(len(splits.tests[test]), NO_WORDS),  # this study has no uniqueness
            )
            for name in names
        }
        for test, names in read_json(out / "data/predictions/models.json").items()
    }
    scores = {test: {n: o.scores() for n, o in each.items()} for test, each in outcomes.items()}
    write_json(out / "metrics/scores.json", scores)
    labelled = zip(
        read_shards(pool, ["average"]), read_shards(out / "data/pseudo_labels"), strict=True
    )
    records = {role: read_json(folder / TRAINING_RECORD) for role, folder in roles.items()}
    details = {"training": records, "solid_agreement": solid_agreement(labelled)}
    write_json(out / "metrics/details.json", details)

    note = departures(out / "data/plan", candidates, teacher, read_manifest(pool)["rows"])
    drawn, last = splits.name, list(outcomes)[-1]
    competed = {arch: outcomes[drawn][arch] for arch in candidates}
    final = {role: outcomes[last][role] for role in roles}
    tables = [
        interval_table(outcomes, teacher, note),
        pool_table(t for shard in read_shards(pool, ["text"]) for t in shard["text"].to_pylist()),
        class_table("table_2", f"Table 2: the candidates on {drawn}", competed, note),
        class_table("table_3", f"Table 3: teacher and student on {last}", final, note),
    ]
    save_tables(out / "metrics/tables", tables)
    keys = ("test_set", "role", "actual", "predicted", "tweets", "share")
    cells = [
        dict(zip(keys, map(str, (last, role, *row)), strict=True))
        for role, outcome in final.items()
        for row in outcome.confusion_rows()
    ]
    draw_confusion(out / "plots/confusion.png", cells)
    report = study_report("Suryawanshi et al. (2020)", tables, out / "plots")
    write_text(out / "metrics/report.md", report)
    print(tables[0].markdown())


if __name__ == "__main__":
    run(main)
