"""Label the validation set and every test set with each model."""

from pathlib import Path

from longtail.cards.measuring import VALIDATION
from longtail.corpora.splits import Splits
from longtail.runtime.console import progress
from longtail.runtime.outputs import write_json
from longtail.runtime.params import Params
from longtail.scoring.folder import trained_roles
from longtail.scoring.model import Model
from longtail.scoring.predictions import predict_table
from longtail.scoring.settings import ScoringSettings
from stages.stage import run


def main(params: Params, out: Path) -> None:
    settings, splits = params.get("predict", ScoringSettings), Splits.load(out / "data/splits")
    sets = {VALIDATION: splits.validation, **splits.tests}
    labels: dict[str, dict[str, list[str]]] = {name: {} for name in sets}
    for role, path in trained_roles(out / "models").items():
        model = Model.load(path, device=settings.device, precision=settings.precision)
        with progress(role, "tweets", sum(map(len, sets.values()))) as bar:
            for name, tweets in sets.items():
                labels[name][role] = predict_table(model, tweets, bar.update)["label"].to_pylist()
    write_json(out / "data/predictions.json", labels)


if __name__ == "__main__":
    run(main)
