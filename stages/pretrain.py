"""Ready one of a study's vector sources, training it on unlabelled tweets if it needs that."""

from pathlib import Path

from longtail.corpora.downloads import FetchSettings
from longtail.runtime.fingerprints import files_fingerprint
from longtail.runtime.params import Params
from longtail.studies.pretraining import pretrain
from longtail.studies.settings import Pretraining
from stages.stage import run


def main(params: Params, out: Path, source: str) -> None:
    pretrain(
        Pretraining.load(out / f"data/plan/sources/{source}.json"),
        params.get("fetch", FetchSettings),
        out / "data/pretrained" / source,
        files_fingerprint(out / "data/inputs/vectors" / source),
    )


if __name__ == "__main__":
    run(main, "source")
