"""Time every way of using longtail on a CPU, and its engines beside the quickest stock tools.

    python -m benchmarks.interfaces data/pool

The tweets that are named are for the part `peers`. The others use MiniLM and OLID. Times are by the
clock, so run it on an idle machine. Each part can be run alone with --only:

  start        `longtail predict --text hi` and `transformers.pipeline`, each from a cold start
  scoring      Whole commands on the same posts, against `longtail label --engine exact` in fp32.
               The rate once started leaves out the time that a command takes on a few posts
  pipeline     `dvc repro` in a new project with `linear`, and again with nothing changed
  install      The size of the lighter install in a new environment, which needs the network
  peers        Loaded models on raw tweets. The cascade is timed on tweets that it has not seen
  default_run  Only if named: `dvc repro --force` in this checkout, with training timed apart
"""

import argparse
import os
import re
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import peers as stock
from benchmarks.labelled_sets import HATEFUL, OTHER, training_and_test
from benchmarks.tweets import distinct_texts
from longtail.core import hardware
from longtail.core.files import read_json, write_json
from longtail.core.params import Params, read_yaml, yaml_bytes
from longtail.core.splits import Splits
from longtail.datasets.downloads import FetchSettings
from longtail.labeller import records
from longtail.labeller.worker import Labeller, WorkerConfig
from longtail.models.classifiers import model_folder
from longtail.models.folder import Description, read_description
from longtail.models.nets.bert import Net
from longtail.models.registry import EncoderSettings

ROOT = Path(__file__).parents[1]
LONGTAIL = [sys.executable, "-m", "longtail"]
CLASSES = [OTHER, HATEFUL]
_FEW, _WARM_UP = 50, 32  # posts
_TRAINING = {"baseline", "train", "reseed", "retrain"}
_PIPELINE = """import sys, transformers
transformers.pipeline("text-classification", sys.argv[1], device="cpu")("hi")"""
_LIBRARY = """import sys, longtail, pyarrow.parquet
texts = pyarrow.parquet.read_table(sys.argv[2])["text"].to_pylist()
longtail.load(sys.argv[1], device="cpu").predict(texts)"""

Rows = Iterator[tuple[str, str]]


def seconds(*command: object, folder: Path = ROOT) -> float:
    start = time.perf_counter()
    result = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stdout + result.stderr)
    return time.perf_counter() - start


def labelled_posts(count: int) -> pa.Table:
    texts, labels = (column[:count].tolist() for column in training_and_test("olid")[0])
    return pa.table({"id": [f"post{n}" for n in range(len(texts))], "text": texts, "label": labels})


def small_model(folder: Path) -> Path:
    """The default encoder. Its head is not trained, which takes nothing from its work."""
    settings = Params(ROOT / "params.yaml").get("model.bert", EncoderSettings)
    Net.create(settings, CLASSES, {}).save(folder)
    Description.uncalibrated("bert", settings.model_dump(), CLASSES, [HATEFUL]).save(folder)
    return folder


def start(given: Any, scratch: Path) -> Rows:
    command = *LONGTAIL, "predict", given.model, "--text", "hi", "--device", "cpu"
    ours = min(seconds(*command) for _ in range(5))
    theirs = min(seconds(sys.executable, "-c", _PIPELINE, given.model) for _ in range(2))
    yield "`longtail predict --text hi`", f"{ours:.2f} s"
    yield (
        "`transformers.pipeline`, likewise",
        f"{theirs:.2f} s, or {theirs / ours:.1f} times as long",
    )


def scoring(given: Any, scratch: Path) -> Rows:
    posts = labelled_posts(given.posts)
    few, every = (_scoring_seconds(given.model, part, scratch) for part in (posts[:_FEW], posts))
    whole = {name: len(posts) / every[name] for name in every}
    started = {name: (len(posts) - _FEW) / (every[name] - few[name]) for name in every}
    exact = next(iter(every))
    for name in every:
        yield (
            f"{name}, on {len(posts):,} posts",
            f"{whole[name]:.0f} a second ({whole[name] / whole[exact]:.0%}); once started, "
            f"{started[name]:.0f} ({started[name] / started[exact]:.0%})",
        )


def _scoring_seconds(model: Path, posts: pa.Table, scratch: Path) -> dict[str, float]:
    folder = scratch / str(len(posts))
    write_json(folder / "models/seeds/seeds.json", [])
    pq.write_table(posts, source := folder / "posts.parquet")
    # The stage `predict` scores a reference model on the test set.
    numbers = [CLASSES.index(name) for name in posts["label"].to_pylist()]
    table = posts.set_column(posts.column_names.index("label"), "label", pa.array(numbers))
    splits = Splits("custom", CLASSES, [HATEFUL], table[:0], table[:0], {"test": table})
    splits.save(folder / "data/splits")
    params = read_yaml((ROOT / "params.yaml").read_bytes())
    params["evaluate"]["reference"], params["predict"]["device"] = str(model), "cpu"
    (folder / "params.yaml").write_bytes(yaml_bytes(params))

    def command(name: str, *options: object) -> float:
        # Not in the checkout, where `suggest` would leave out the posts of the default run.
        return seconds(*LONGTAIL, name, model, source, "--device", "cpu", *options, folder=scratch)

    stage = sys.executable, "-m", "stages.predict", "--params", folder / "params.yaml"
    return {
        "`label --engine exact`": command("label", "-o", folder / "shards", "--precision", "fp32"),
        "The library": seconds(sys.executable, "-c", _LIBRARY, model, source),
        "`predict`": command("predict", "-o", folder / "predictions.parquet"),
        "`evaluate`": command("evaluate"),
        "`suggest`": command("suggest", "-n", 20, "-o", folder / "suggestions.csv"),
        "The stage `predict`": seconds(*stage, "--out", folder),
    }


def pipeline(given: Any, scratch: Path) -> Rows:
    pq.write_table(posts := labelled_posts(given.rows), scratch / "rows.parquet")
    seconds(*LONGTAIL, "init", "new", "--data", "rows.parquet", "--arch", "linear", folder=scratch)
    repro = partial(_stage_seconds, scratch / "new")
    yield f"`dvc repro` with `linear` on {len(posts):,} rows", f"{sum(repro().values()):.1f} s"
    yield (
        "`dvc repro` with nothing changed",
        f"{min(sum(repro().values()) for _ in range(2)):.1f} s",
    )


def default_run(given: Any, scratch: Path) -> Rows:
    stages = _stage_seconds(ROOT, "--force")
    training = sum(stages.pop(name, 0) for name in _TRAINING)
    yield "The default run's training", f"{training:.0f} s"
    slowest = sorted(stages, key=stages.__getitem__, reverse=True)[:3]
    parts = ", ".join(f"`{name}` {stages[name]:.0f}" for name in slowest)
    yield "The rest of it", f"{sum(stages.values()):.0f} s, of which {parts}"


def _stage_seconds(project: Path, *options: str) -> dict[str, float]:
    """Run `dvc repro`. DVC's own time counts with the stage before it."""
    mirrors = Params(ROOT / "params.yaml").get("fetch", FetchSettings).mirror_folders()
    shared = {"LONGTAIL_MIRROR": os.pathsep.join(map(str, mirrors)), "PYTHONUNBUFFERED": "1"}
    starts, lines = {"dvc": time.perf_counter()}, []
    with subprocess.Popen(
        [sys.executable, "-m", "dvc", "repro", *options],
        cwd=project,
        env=os.environ | shared,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        for line in process.stdout or []:
            lines.append(line)
            if stage := re.match(r"Running stage '(.+)'", line):
                starts[stage[1]] = time.perf_counter()
    if process.returncode:
        raise SystemExit("".join(lines))
    return dict(zip(starts, np.diff([*starts.values(), time.perf_counter()]), strict=True))


def install(given: Any, scratch: Path) -> Rows:
    venv.create(scratch, symlinks=True, with_pip=True)
    pip = scratch / "bin/python", "-I", "-m", "pip", "install"
    seconds(*pip, "--no-compile", "--requirement", "requirements-light.txt")
    seconds(*pip, "--no-deps", ".")
    seconds(scratch / "bin/python", "-I", "-m", "longtail", "predict", given.model, "--text", "hi")
    size = sum(file.lstat().st_size for file in scratch.rglob("*") if file.is_file())
    torch = "with" if any(scratch.glob("lib/*/site-packages/torch")) else "without"
    yield "The lighter install, after its first use", f"{size / 1e6:.0f} MB, {torch} torch"


def peers(given: Any, scratch: Path) -> Rows:
    folder, texts = model_folder(given.classifier), distinct_texts(given.tweets)
    head, sample = read_description(folder), texts[: given.sample]
    rates, wanted = {}, list[np.ndarray]()

    def timed(name: str, score: Callable[[list[str]], np.ndarray], posts: list[str]) -> Rows:
        score(texts[-_WARM_UP:])
        start = time.perf_counter()
        probabilities = score(posts)[: len(sample)]
        rates[name] = len(posts) / (time.perf_counter() - start)
        wanted[:] = wanted or [probabilities]
        same = (head.flags(probabilities) == head.flags(wanted[0])).all(axis=1).mean()
        gap = np.abs(probabilities - wanted[0]).max()
        yield (
            name,
            f"{rates[name]:.0f} a second; scores within {gap:.1g}; {same:.1%} keep all labels",
        )

    def ours(precision: str, engine: Path | None = None) -> Callable[[list[str]], np.ndarray]:
        labeller = Labeller(WorkerConfig(folder, "cpu", precision, engine=engine))
        return lambda posts: labeller.label(posts).probabilities

    for name, peer in stock.peers(folder, scratch):
        yield from timed(name, partial(lambda f, posts: head.probabilities(f(posts)), peer), sample)
    best = {
        kind: max(rate for name, rate in rates.items() if name.endswith(kind))
        for kind in ("fp32", "int8")
    }
    for precision in dict.fromkeys(["fp32", hardware.choose("cpu", "auto")[1]]):
        yield from timed(f"`exact`, {precision}", ours(precision), sample)
    yield "`exact` against the best fp32", f"{rates['`exact`, fp32'] / best['fp32']:.2f} times"
    if not given.pool:
        return

    unseen, shards = texts[: 10 * given.sample], scratch / "shards"
    pool = texts[len(unseen) :][: given.pool]
    pq.write_table(pa.table({"text": pool}), source := scratch / "pool.parquet")
    seconds(*LONGTAIL, "label", folder, source, "-o", shards, "--engine=cascade", "--device=cpu")
    record = read_json(shards / records.RECORD)
    engine = records.unpack((shards / records.MODELS).read_bytes(), scratch / "engine")
    yield from timed("`cascade`", ours("auto", engine), unseen)
    yield f"Its check, in a pool of {len(pool):,}", _agreement(record["agreement"])
    rate, fitting = rates["`cascade`"], record["fit_seconds"]
    million = 1e6 / (fitting + 1e6 / rate)
    yield (
        "`cascade` against the best int8",
        f"{rate / best['int8']:.1f} times; with these {fitting:.0f} s of fitting, a million posts "
        f"would make it {million / best['int8']:.1f}",
    )


def _agreement(measured: dict[str, Any]) -> str:
    if reason := measured["fell_back"]:
        return reason
    shares = {"all labels": measured["overall"], **measured["classes"]}.items()
    return ", ".join(
        f"{name} {s['same']:.1%} of {s['tweets']:,}" for name, s in shares if s["tweets"]
    )


PARTS = {part.__name__: part for part in (start, scoring, pipeline, install, peers, default_run)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tweets", type=Path, nargs="+", help="files or folders of tweets")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS)[:-1])
    parser.add_argument("--posts", type=int, default=5000, help="for the part scoring")
    parser.add_argument("--rows", type=int, default=3000, help="for the part pipeline")
    parser.add_argument("--classifier", default="unitary/toxic-bert", help="for the part peers")
    parser.add_argument("--sample", type=int, default=400, help="tweets that each peer scores")
    parser.add_argument("--pool", type=int, default=20_000, help="for the cascade; 0 leaves it out")
    given = parser.parse_args()
    print(f"| On {hardware.device_model('cpu')}, with {hardware.cores()} cores | |\n|---|---|")
    with TemporaryDirectory() as scratch:
        given.model = small_model(Path(scratch, "model"))
        for name in given.only:
            Path(scratch, name).mkdir()
            for job, result in PARTS[name](given, Path(scratch, name)):
                print(f"| {job} | {result} |", flush=True)


if __name__ == "__main__":
    main()
