"""Build the word vectors that one candidate reads, if any."""

from pathlib import Path

from longtail.core.files import atomic_folder, write_json
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.training.recipe import read_recipe, vector_request
from stages.stage import run
from studies.pretrain import table_for


def main(params: Params, out: Path, arch: str) -> None:
    request = vector_request(params, read_recipe(params, arch))
    # Test words too, as if the model held the whole source: vectors are looked up, never fitted.
    tables = Splits.load(out / "data/normalised").tables
    texts = [text for table in tables for text in table[request.profile].to_pylist()]
    with atomic_folder(out / "data/vectors/candidates" / arch) as folder:
        write_json(folder / "sources.json", list(request.sources))
        for name in request.sources:
            table = table_for(out / "data/pretrained" / name, texts, request.common_words)
            table.save(folder / name)


if __name__ == "__main__":
    run(main, "arch")
