"""Build the word vectors that the teacher and the student read, if any."""

from pathlib import Path

from longtail.core.files import atomic_folder
from longtail.core.params import Params, Seed
from longtail.core.splits import Splits
from longtail.training.fit import write_vectors
from longtail.training.recipe import role_recipe, vector_request
from stages.stage import run


def main(params: Params, out: Path) -> None:
    splits = Splits.load(out / "data/normalised")
    with atomic_folder(out / "data/vectors") as folder:
        requests = {
            folder / role: vector_request(params, role_recipe(params, role))
            for role in ("teacher", "student")
        }
        write_vectors(requests, splits, out / "data/pool", params.get("seed", Seed))


if __name__ == "__main__":
    run(main)
