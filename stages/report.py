"""Draw the pictures and write the report."""

from pathlib import Path

from longtail.reporting import pictures, summary
from longtail.runtime.outputs import read_json, write_text
from longtail.runtime.params import Params
from stages.stage import run


def main(params: Params, out: Path) -> None:
    metrics, plots = out / "metrics", out / "plots"
    hate = read_json(metrics / "details.json")["hate_classes"]

    def files(name: str) -> tuple[Path, pictures.Rows]:
        return plots / f"{name}.png", pictures.read_plot(plots / f"{name}.csv")

    pictures.draw_confusion(*files("confusion"))
    pictures.draw_precision_recall(*files("precision_recall"), hate)
    pictures.draw_recall_by_uniqueness(*files("recall_by_uniqueness"), hate)
    pictures.draw_training(*files("training"))
    write_text(metrics / "report.md", summary.report(metrics))
    print(summary.score_table(metrics))


if __name__ == "__main__":
    run(main)
