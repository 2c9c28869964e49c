"""Write the paper's tables and figures, the checks, and the tweets that every model gets wrong."""

import shutil
from pathlib import Path

import pyarrow as pa

from longtail.corpora.tables.writer import write_tables
from longtail.reporting.tables import Table, save_tables
from longtail.runtime.locations import files_under
from longtail.runtime.outputs import atomic_folder, read_json, write_json, write_text
from longtail.runtime.params import Params
from longtail.studies.long_tail.check_tables import check_tables
from longtail.studies.long_tail.departures import departures
from longtail.studies.long_tail.results import NEW_NETWORKS, PLAIN_CNN, SetResults, always_wrong
from longtail.studies.long_tail.score_tables import score_metrics, score_tables
from longtail.studies.long_tail.true_positives import draw_gains, gain_table
from longtail.studies.long_tail.word_tables import coverage_tables, uniqueness_tables
from longtail.studies.reports import describe_vectors, study_report
from longtail.studies.settings import LongTailStudy, Pretraining
from stages.stage import run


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
