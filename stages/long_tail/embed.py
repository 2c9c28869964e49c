"""Look one set's words up in every vector source, and count those that each lacks."""

from functools import partial
from pathlib import Path

from longtail.corpora.splits import Splits
from longtail.runtime.outputs import atomic_folder, read_json, write_json
from longtail.runtime.params import Params
from longtail.studies.coverage import coverage
from longtail.studies.pretraining import pretrained_source, table_for
from longtail.text.vectors import listed_words
from stages.stage import run


def main(params: Params, out: Path, name: str) -> None:
    plan = read_json(out / "data/plan/embed.json")
    tweets = Splits.load(out / f"data/sets/{name}/data/normalised").training
    raw, normalised = tweets["text"].to_pylist(), tweets[plan["profile"]].to_pylist()
    counts = {}
    with atomic_folder(out / "data/vectors" / name) as folder:
        for source in plan["sources"]:
            readied = out / "data/pretrained" / source
            table_for(readied, normalised, common_words=0).save(folder / source)
            listed = partial(listed_words, pretrained_source(readied))
            counts[source] = coverage(raw, normalised, plan["profile"], listed)
        write_json(folder / "coverage.json", counts)


if __name__ == "__main__":
    run(main, "name")
