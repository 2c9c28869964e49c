"""Build the word vectors that the teacher and the student read, if any."""

from pathlib import Path

from longtail.core.console import log
from longtail.core.files import atomic_folder
from longtail.core.params import Params, Seed
from longtail.core.shards import read_shards
from longtail.core.splits import Splits
from longtail.text.vector_sources import VectorRequest, VectorTable
from longtail.training.recipe import role_recipe, vector_request
from stages.stage import run


def build(request: VectorRequest, name: str, seed: int, out: Path) -> VectorTable:
    from longtail.text.vectors import build_vectors  # gensim is slow to import, and often unused

    vectors = build_vectors(
        request.sources[name],
        Splits.load(out / "data/normalised").training[request.profile].to_pylist(),
        (text for shard in read_shards(out / "data/pool") for text in shard["text"].to_pylist()),
        profile=request.profile,
        common_words=request.common_words,
        seed=seed,
    )
    log.info("%s: %d words, %d wide", name, len(vectors.words), vectors.width)
    return vectors


def main(params: Params, out: Path) -> None:
    built: dict[tuple[str, str], VectorTable] = {}
    with atomic_folder(out / "data/vectors") as folder:
        for role in ("teacher", "student"):
            request = vector_request(params, role_recipe(params, role))
            request.save(folder / role)
            for name in request.sources:
                if (key := (request.profile, name)) not in built:
                    built[key] = build(request, name, params.get("seed", Seed), out)
                built[key].save(folder / role / name)


if __name__ == "__main__":
    run(main)
