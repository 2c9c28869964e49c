"""Draw the pictures and write the report."""

from pathlib import Path

from longtail.reporting import combined, document, page, pictures, summary
from longtail.runtime.outputs import read_json, write_text
from longtail.runtime.params import Params
from stages.stage import run


def main(params: Params, out: Path) -> None:
    metrics, plots = out / "metrics", out / "plots"
    hate = combined.hate_classes(read_json(metrics / "details.json"))

    def files(name: str) -> tuple[Path, pictures.Rows]:
        return plots / f"{name}.png", pictures.read_plot(plots / f"{name}.csv")

    pictures.draw_confusion(*files("confusion"))
    pictures.draw_precision_recall(*files("precision_recall"), hate)
    pictures.draw_recall_by_uniqueness(*files("recall_by_uniqueness"), hate)
    pictures.draw_training(*files("training"))
    pictures.draw_reliability(*files("reliability"))
    pictures.draw_hatecheck(plots / "hatecheck.png", read_json(metrics / "behaviour_details.json"))
    parts, mistakes = summary.parts(metrics), read_json(out / "data/mistakes.json")
    write_text(metrics / "report.md", document.as_markdown(parts))
    write_text(out / "report.html", page.as_html(parts, plots, mistakes))
    print(summary.score_table(metrics), end="")


if __name__ == "__main__":
    run(main)
