"""Ready one of a study's vector sources, before it meets any labelled tweet."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gensim.models import FastText
from gensim.models.fasttext import save_facebook_model

from longtail.core.files import atomic_folder, files_fingerprint, write_json
from longtail.core.params import Params
from longtail.core.paths import project_path
from longtail.datasets.downloads import FetchSettings, locate, public_files
from longtail.datasets.tables.files import Layout, data_files
from longtail.datasets.tables.reader import read_rows
from longtail.text.markup import tokens
from longtail.text.profiles import normaliser
from longtail.text.vector_sources import (
    DownloadSource,
    FileSource,
    TrainedSource,
    TransformerSource,
    VectorTable,
)
from longtail.text.vectors import build_vectors, train_vectors
from stages.stage import run
from studies.settings import TWEETEVAL, Pretraining, pretrainings

_JOB, _VECTORS = "source.json", "vectors.bin"


def pretrain(job: Pretraining, fetch: FetchSettings, target: Path, own_files: str) -> None:
    """Train the source if it is of that kind. `own_files` is a fingerprint of what it reads."""
    with atomic_folder(target) as folder:
        write_json(folder / _JOB, job.model_dump())
        write_json(folder / "read.json", own_files)
        if isinstance(job.source, TrainedSource):
            normalise = normaliser(job.profile)
            sentences = (tokens(normalise(text), job.profile) for text in _corpus(job, fetch))
            model = train_vectors(job.source, sentences, job.seed)
            if isinstance(model, FastText):
                save_facebook_model(model, str(folder / _VECTORS))
            else:
                model.wv.save_word2vec_format(str(folder / _VECTORS), binary=True)


def table_for(folder: Path, normalised: Sequence[str], common_words: int) -> VectorTable:
    """The readied source's vectors for the tweets' words. They are looked up; nothing is fitted."""
    job = Pretraining.load(folder / _JOB)
    return build_vectors(
        pretrained_source(folder),
        normalised,
        [],
        profile=job.profile,
        common_words=common_words,
        seed=job.seed,
    )


def pretrained_source(folder: Path) -> TransformerSource | DownloadSource | FileSource:
    source = Pretraining.load(folder / _JOB).source
    if isinstance(source, TrainedSource):
        return FileSource(kind="file", path=str((folder / _VECTORS).resolve()))
    return source


def _corpus(job: Pretraining, fetch: FetchSettings) -> Iterator[str]:
    if job.corpus == TWEETEVAL:
        listed = (file for name, file in public_files().items() if name.startswith(TWEETEVAL))
        paths, layout = (
            [locate(f, fetch.mirror_folders()) for f in listed],
            Layout(file_format="lines"),
        )
    else:
        paths, layout = [project_path(job.corpus)], Layout()
    for file in data_files(paths):
        yield from (row.values["text"] for row in read_rows(file, layout, "text", ()))


def main(params: Params, out: Path, source: str) -> None:
    pretrain(
        pretrainings(params)[source],
        params.get("fetch", FetchSettings),
        out / "data/pretrained" / source,
        files_fingerprint(out / "data/inputs/vectors" / source),
    )


if __name__ == "__main__":
    run(main, "source")
