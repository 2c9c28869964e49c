"""Package the teacher's weights from each of `seeds`, as `package` does the teacher's own."""

from pathlib import Path

from longtail.core.files import atomic_folder, read_json, write_json
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.datasets.pool import read_traffic
from longtail.models.folder import scoring_fingerprint
from longtail.models.registry import ScoringSettings
from longtail.training.recipe import role_recipe
from stages.stage import run


def main(params: Params, out: Path) -> None:
    recipe, splits = role_recipe(params, "teacher"), Splits.load(out / "data/splits")
    weights, traffic = out / "data/weights/seeds", read_traffic(out / "data/traffic.json")
    scoring = params.get("predict", ScoringSettings).model_dump()
    seeds = read_json(weights / "seeds.json")
    with atomic_folder(out / "models/seeds") as folder:
        write_json(folder / "seeds.json", seeds)
        for seed in seeds:
            from longtail.packaging import package_model  # slow, and most runs have no seeds

            package_model(recipe, splits, weights / seed, folder / seed, traffic=traffic, **scoring)
    digests = {seed: scoring_fingerprint(out / "models/seeds" / seed) for seed in seeds}
    write_json(out / "data/fingerprints/seeds", digests)


if __name__ == "__main__":
    run(main)
