"""Draw the pictures and write the report."""

from pathlib import Path

from longtail.core.files import read_json, write_text
from longtail.core.params import Params
from longtail.reports import document
from longtail.reports.data import shown
from longtail.reports.opening import Origin, summary_bars
from longtail.reports.plots import (
    Rows,
    draw_confusion,
    draw_hatecheck,
    draw_precision_recall,
    draw_recall_by_uniqueness,
    draw_reliability,
    draw_summary,
    draw_training,
    read_plot,
)
from longtail.reports.run import hate_classes, read_metrics, report_parts, score_grid
from stages.stage import run


def main(params: Params, out: Path) -> None:
    metrics, plots = out / "metrics", out / "plots"
    results = read_metrics(metrics)
    hate = hate_classes(results["details"])

    def files(name: str) -> tuple[Path, Rows]:
        return plots / f"{name}.png", read_plot(plots / f"{name}.csv", results["scores"])

    draw_summary(plots / "summary.png", summary_bars(results))
    draw_confusion(*files("confusion"))
    draw_precision_recall(*files("precision_recall"), hate)
    draw_recall_by_uniqueness(*files("recall_by_uniqueness"), hate)
    draw_training(*files("training"))
    draw_reliability(*files("reliability"))
    draw_hatecheck(plots / "hatecheck.png", results["behaviour_details"])
    write_text(metrics / "report.md", document.as_markdown(report_parts(results)))
    parts, mistakes = report_parts(results, Origin.here()), read_json(out / "data/mistakes.json")
    page = document.as_html(parts, plots, mistakes, shown(results, "teacher"))
    write_text(out / "report.html", page)
    print(document.as_markdown([score_grid(results)]), end="")


if __name__ == "__main__":
    run(main)
