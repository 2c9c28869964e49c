"""Write the paper's tables and figures, the checks, and the tweets that every model gets wrong."""

import shutil
from pathlib import Path

import pyarrow as pa

from longtail.core.files import atomic_folder, read_json, write_json, write_text
from longtail.core.params import Params
from longtail.datasets.tables.writer import write_tables
from longtail.reports.document import Table
from stages.stage import run
from studies.long_tail.departures import departures
from studies.long_tail.settings import LongTailStudy
from studies.long_tail.tables import (
    NEW_NETWORKS,
    PLAIN_CNN,
    SetResults,
    always_wrong,
    check_tables,
    coverage_tables,
    draw_gains,
    gain_table,
    score_metrics,
    score_tables,
    uniqueness_tables,
)
from studies.reports import describe_vectors, study_report
from studies.settings import pretrainings


def study_tables(params: Params, out: Path) -> list[Table]:
    study, data = params.get("study", LongTailStudy), out / "data"
    by_name = {name: SetResults.load(data, study, name) for name in study.sets}
    sets, tables = list(by_name.values()), list[Table]()
    for source in study.vectors:
        note = departures(params, [cell for cell in study.cells() if cell.variant == source])
        tables += score_tables(sets, study.architectures, source, note)
        if networks := _against_plain_cnn(study):
            tables.append(gain_table(sets, networks, source, note))
    jobs = sorted(pretrainings(params).items())
    sources = "; ".join(f"{name} is {describe_vectors(job)}" for name, job in jobs)
    coverage = {name: read_json(data / f"vectors/{name}/coverage.json") for name in study.sets}
    return [
        *tables,
        *check_tables(params, study, by_name),
        *uniqueness_tables(sets),
        *coverage_tables(coverage, f"The paper has Word2Vec, GloVe and a Twitter set. {sources}."),
    ]


def _against_plain_cnn(study: LongTailStudy) -> list[str]:
    """The paper's own networks, if the study has their control."""
    if PLAIN_CNN not in study.architectures:
        return []
    return [arch for arch in study.architectures if arch in NEW_NETWORKS]


def main(params: Params, out: Path) -> None:
    study, data = params.get("study", LongTailStudy), out / "data"
    sets, archs = [SetResults.load(data, study, name) for name in study.sets], study.architectures
    with atomic_folder(out / "plots") as plots:
        for name in study.sets:
            figure = data / f"sets/{name}/plots/uniqueness.png"
            shutil.copyfile(figure, plots / f"uniqueness-{name}.png")
        if networks := _against_plain_cnn(study):
            for source in study.vectors:
                draw_gains(plots / f"true_positives-{source}.png", sets, networks, source)
    tables = study_tables(params, out)
    report = study_report("Zhang and Luo (2019)", tables, out / "plots")
    write_text(out / "metrics/report.md", report)
    scores = {results.name: score_metrics(results, archs, study.vectors[0]) for results in sets}
    write_json(out / "metrics/scores.json", scores)
    errors = pa.concat_tables(always_wrong(results, archs, study.vectors) for results in sets)
    write_tables(iter([]), errors, data / "errors.csv")
    print(tables[0].markdown())


if __name__ == "__main__":
    run(main)
