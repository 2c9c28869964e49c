"""Write each model's scores beside other systems', and the student's paired with its teacher's."""

from pathlib import Path

import numpy as np

from longtail.analysis.bootstrap import bootstrap
from longtail.analysis.metrics import rounded
from longtail.cards.measuring import VALIDATION
from longtail.corpora.splits import Splits
from longtail.reporting.tables import save_tables
from longtail.runtime.outputs import read_json, write_json, write_text
from longtail.runtime.params import Params
from longtail.studies.leaderboard import leaderboard
from stages.stage import run


def main(params: Params, out: Path) -> None:
    splits = Splits.load(out / "data/splits")
    sets = {VALIDATION: splits.validation, **splits.tests}
    hate = [splits.classes.index(name) for name in splits.hate_classes]
    scores = {
        name: bootstrap(
            sets[name]["label"].to_numpy(),
            {role: np.array([*map(splits.classes.index, own)]) for role, own in roles.items()},
            len(splits.classes),
            hate,
        )
        for name, roles in read_json(out / "data/predictions.json").items()
    }
    values = {
        name: {r: {k: e.value for k, e in own.items()} for r, own in roles.items()}
        for name, roles in scores.items()
    }
    write_json(out / "metrics/scores.json", rounded(values))
    # Others' figures are for the official tests, which a drawn one replaces under the same name.
    drawn = [splits.name] if params.get("split.draw_test", bool) else []
    tables = leaderboard(scores, [name for name in splits.tests if name not in drawn])
    save_tables(out / "metrics/tables", tables)
    parts = ["# The best recipe\n", *(table.markdown() for table in tables)]
    write_text(out / "metrics/report.md", "\n".join(parts))
    print(tables[0].markdown())


if __name__ == "__main__":
    run(main)
