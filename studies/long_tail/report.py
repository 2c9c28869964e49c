"""Write the paper's tables and figures, the checks, and the tweets that every model gets wrong."""

import shutil
from pathlib import Path

import pyarrow as pa

from longtail.core.files import atomic_folder, read_json, write_json, write_text
from longtail.core.params import Params
from longtail.core.paths import files_under
from longtail.datasets.tables.writer import write_tables
from longtail.reports.document import Table, save_tables
from stages.stage import run
from studies.long_tail.tables import (
    NEW_NETWORKS,
    PLAIN_CNN,
    SetResults,
    always_wrong,
    check_tables,
    coverage_tables,
    departures,
    draw_gains,
    gain_table,
    score_metrics,
    score_tables,
    uniqueness_tables,
)
from studies.reports import describe_vectors, study_report
from studies.settings import LongTailStudy, Pretraining


def main(params: Params, out: Path) -> None:
    study, data, plan = params.get("study", LongTailStudy), out / "data", out / "data/plan"
    by_name = {name: SetResults.load(data, study, name) for name in study.sets}
    sets, archs = list(by_name.values()), study.architectures
    new_networks = [arch for arch in archs if arch in NEW_NETWORKS]

    tables: list[Table] = []
    with atomic_folder(out / "plots") as plots:
        for name in study.sets:
            figure = data / f"sets/{name}/plots/uniqueness.png"
            shutil.copyfile(figure, plots / f"uniqueness-{name}.png")
        for source in study.vectors:
            note = departures(plan, study, [c for c in study.cells() if c.variant == source])
            tables += score_tables(sets, archs, source, note)
            if new_networks and PLAIN_CNN in archs:
                tables.append(gain_table(sets, new_networks, source, note))
                draw_gains(plots / f"true_positives-{source}.png", sets, new_networks, source)
    sources = "; ".join(
        f"{path.stem} is {describe_vectors(Pretraining.load(path))}"
        for path in files_under(plan / "sources")
    )
    coverage = {name: read_json(data / f"vectors/{name}/coverage.json") for name in study.sets}
    tables += check_tables(plan, study, by_name)
    tables += uniqueness_tables(sets)
    tables += coverage_tables(
        coverage, f"The paper has Word2Vec, GloVe and a Twitter set. {sources}."
    )

    save_tables(out / "metrics/tables", tables)
    write_text(
        out / "metrics/report.md", study_report("Zhang and Luo (2019)", tables, out / "plots")
    )
    scores = {results.name: score_metrics(results, archs, study.vectors[0]) for results in sets}
    write_json(out / "metrics/scores.json", scores)
    errors = pa.concat_tables(always_wrong(results, archs, study.vectors) for results in sets)
    write_tables(iter([]), errors, data / "errors.csv")
    print(tables[0].markdown())


if __name__ == "__main__":
    run(main)
