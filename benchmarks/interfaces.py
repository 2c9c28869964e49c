"""Time every way of using longtail on a CPU, and its engines beside the quickest stock tools.

    python -m benchmarks.interfaces data/pool

The tweets that are named are for the part `peers`. The others use MiniLM and OLID. Times are by the
clock, so run it on an idle machine. What is compared takes turns, and the best of --rounds counts.
Each part can be run alone with --only:

  start        `longtail predict --text hi` and `transformers.pipeline`, each from a cold start
  scoring      Whole commands on the same posts, against `longtail label --engine exact` in fp32.
               The rate once started leaves out the time that a command takes on a few posts
  pipeline     `dvc repro` in a new project with `linear`, and again with nothing changed
  install      The size of the lighter install in a new environment, which needs the network
  peers        Loaded models on raw tweets. The cascade is fitted with the samples that it takes of
               a million tweets, for which it needs 150,000, and is timed on tweets outside its pool
  default_run  Only if named: `dvc repro --force` in this checkout, with training timed apart
"""

import argparse
import math
import os
import re
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product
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
from longtail.core.files import write_json
from longtail.core.params import Params, read_yaml, yaml_bytes
from longtail.core.splits import Splits
from longtail.datasets.downloads import FetchSettings
from longtail.labeller import records
from longtail.labeller.cascade import CANDIDATES, CascadeEngine
from longtail.labeller.fit import load_or_fit, sample_sizes
from longtail.labeller.folder import ShardFolder
from longtail.labeller.settings import LabellingSettings
from longtail.labeller.worker import Labeller, WorkerConfig
from longtail.models.classifiers import model_folder
from longtail.models.folder import Description, read_description
from longtail.models.nets.bert import Net
from longtail.models.registry import EncoderSettings

ROOT = Path(__file__).parents[1]
LONGTAIL = [sys.executable, "-m", "longtail"]
CLASSES = [OTHER, HATEFUL]
_FEW, _WARM_UP = 50, 32  # posts
_UNSEEN = 20  # times as many tweets for the cascade as for a peer
_MILLION, _CASCADE = 1_000_000, "`cascade`"
_TRAINING = {"baseline", "train", "reseed", "retrain"}
_PIPELINE = """import sys, transformers
transformers.pipeline("text-classification", sys.argv[1], device="cpu")("hi")"""
_LIBRARY = """import sys, longtail, pyarrow.parquet
texts = pyarrow.parquet.read_table(sys.argv[2])["text"].to_pylist()
longtail.load(sys.argv[1], device="cpu").predict(texts)"""

Rows = Iterator[tuple[str, str]]


def run(*command: object, folder: Path = ROOT) -> None:
    result = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stdout + result.stderr)


def in_turn(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each job's least seconds. A shared machine slows down for minutes, so they take turns."""
    least = dict.fromkeys(jobs, math.inf)
    for _, (name, job) in product(range(rounds), jobs.items()):
        start = time.perf_counter()
        job()
        least[name] = min(least[name], time.perf_counter() - start)
    return least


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
    peer = sys.executable, "-c", _PIPELINE, given.model
    jobs = {"ours": partial(run, *command), "theirs": partial(run, *peer)}
    ours, theirs = in_turn(jobs, given.rounds).values()
    yield "`longtail predict --text hi`", f"{ours:.2f} s"
    yield (
        "`transformers.pipeline`, likewise",
        f"{theirs:.2f} s, or {theirs / ours:.1f} times as long",
    )


def scoring(given: Any, scratch: Path) -> Rows:
    posts = labelled_posts(given.posts)
    if given.texts:  # the labels are then arbitrary, which changes no time
        texts = distinct_texts([given.texts])[: len(posts)]
        posts = posts[: len(texts)].set_column(1, "text", pa.array(texts))
    parts = posts[:_FEW], posts
    few, every = (in_turn(_scoring_jobs(given.model, p, scratch), given.rounds) for p in parts)
    whole = {name: len(posts) / every[name] for name in every}
    started = {name: (len(posts) - _FEW) / (every[name] - few[name]) for name in every}
    exact = next(iter(every))
    for name in every:
        yield (
            f"{name}, on {len(posts):,} posts",
            f"{whole[name]:.0f} a second ({whole[name] / whole[exact]:.0%}); once started, "
            f"{started[name]:.0f} ({started[name] / started[exact]:.0%})",
        )


def _scoring_jobs(model: Path, posts: pa.Table, scratch: Path) -> dict[str, Callable[[], None]]:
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

    def command(name: str, *options: object, output: str = "") -> None:
        with TemporaryDirectory(dir=scratch) as new:  # so that nothing is resumed
            options += ("-o", Path(new, output)) if output else ()
            # Not in the checkout, where `suggest` would leave out the posts of the default run.
            run(*LONGTAIL, name, model, source, "--device", "cpu", *options, folder=scratch)

    stage = sys.executable, "-m", "stages.predict", "--params", folder / "params.yaml"
    return {
        "`label --engine exact`": partial(command, "label", "--precision=fp32", output="shards"),
        "The library": partial(run, sys.executable, "-c", _LIBRARY, model, source),
        "`predict`": partial(command, "predict", output="predictions.parquet"),
        "`evaluate`": partial(command, "evaluate"),
        "`suggest`": partial(command, "suggest", "-n", 20, "--precision=fp32", output="next.csv"),
        "The stage `predict`": partial(run, *stage, "--out", folder),
    }


def pipeline(given: Any, scratch: Path) -> Rows:
    pq.write_table(posts := labelled_posts(given.rows), scratch / "rows.parquet")
    projects = [scratch / str(number) for number in range(given.rounds)]
    for project in projects:
        run(
            *LONGTAIL, "init", project, "--data", "rows.parquet", "--arch", "linear", folder=scratch
        )
    for job in (f"with `linear` on {len(posts):,} rows", "with nothing changed"):
        seconds = sorted(sum(_stage_seconds(project).values()) for project in projects)
        yield f"`dvc repro` {job}", f"{seconds[0]:.1f} s; the slowest run took {seconds[-1]:.1f}"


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
    run(*pip, "--no-compile", "--requirement", "requirements-light.txt")
    run(*pip, "--no-deps", ".")
    run(scratch / "bin/python", "-I", "-m", "longtail", "predict", given.model, "--text", "hi")
    size = sum(file.lstat().st_size for file in scratch.rglob("*") if file.is_file())
    torch = "with" if any(scratch.glob("lib/*/site-packages/torch")) else "without"
    yield "The lighter install, after its first use", f"{size / 1e6:.0f} MB, {torch} torch"


def peers(given: Any, scratch: Path) -> Rows:
    folder, texts = model_folder(given.classifier), distinct_texts(given.tweets)
    head, unseen = read_description(folder), texts[: _UNSEEN * given.sample]

    def ours(precision: str, engine: Path | None = None) -> stock.Peer:
        labeller = Labeller(WorkerConfig(folder, "cpu", precision, engine=engine))
        return lambda posts: labeller.label(posts).probabilities

    def theirs(peer: stock.Peer) -> stock.Peer:
        return lambda posts: head.probabilities(peer(posts))

    scorers = {}
    if pool := texts[len(unseen) :][: given.pool]:
        record = _fit_cascade(folder, pool, scratch)
        scorers[_CASCADE] = ours("auto", scratch / "engine")
        yield f"The cascade's check, in a pool of {len(pool):,}", _agreement(record.agreement)
    scorers |= {name: theirs(peer) for name, peer in stock.peers(folder, scratch)}
    for precision in dict.fromkeys(["fp32", hardware.choose("cpu", "auto")[1]]):
        scorers[f"`exact`, {precision}"] = ours(precision)

    posts = {name: unseen if name == _CASCADE else unseen[: given.sample] for name in scorers}
    found: dict[str, np.ndarray] = {}

    def score(name: str) -> None:
        found[name] = scorers[name](posts[name])[: given.sample]

    for scorer in scorers.values():
        scorer(texts[-_WARM_UP:])
    seconds = in_turn({name: partial(score, name) for name in scorers}, given.rounds)
    rates, wanted = {name: len(posts[name]) / seconds[name] for name in scorers}, found[stock.PLAIN]
    for name, rate in rates.items():
        same = (head.flags(found[name]) == head.flags(wanted)).all(axis=1).mean()
        gap = np.abs(found[name] - wanted).max()
        yield name, f"{rate:.0f} a second; scores within {gap:.1g}; {same:.1%} keep all labels"

    def best(kind: str) -> float:
        return max((r for n, r in rates.items() if n.endswith(kind) and "`" not in n), default=0)

    for kind in filter(best, ("fp32", "bf16")):
        yield (
            f"`exact` against the best {kind}",
            f"{rates[f'`exact`, {kind}'] / best(kind):.2f} times",
        )
    if pool:
        rate, fitting = rates[_CASCADE], record.fit_seconds
        million = _MILLION / (fitting + _MILLION / rate)
        yield (
            "`cascade` against the best int8",
            f"{rate / best('int8'):.1f} times; with these {fitting:.0f} s of fitting, a million "
            f"posts would make it {million / best('int8'):.1f}",
        )


def _fit_cascade(model: Path, pool: list[str], scratch: Path) -> records.EngineRecord:
    """As `longtail label` does, with the samples of a larger pool. The engine goes in `scratch`."""
    block = Params(ROOT / "params.yaml").get("pseudo_label", LabellingSettings)
    checked, fitted = sample_sizes(engine := CascadeEngine(block), _MILLION)
    learnt = (fitted + engine.further_rows(fitted, _MILLION)) // CANDIDATES
    changes = {"engine": "cascade", "device": "cpu", "check_sample": checked, "fit_sample": learnt}
    settings, config = block.model_copy(update=changes), WorkerConfig(model, "cpu", "auto")
    (target := scratch / "engine").mkdir()
    folder = ShardFolder(scratch / "shards")
    with folder.claimed(), records.buffered([pa.table({"text": pool})], scratch) as buffer:
        return load_or_fit(folder, config, "", buffer, settings, target, overwrite=True)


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
    parser.add_argument("--texts", type=Path, help="posts for that part, in place of OLID's")
    parser.add_argument("--rows", type=int, default=3000, help="for the part pipeline")
    parser.add_argument("--classifier", default="unitary/toxic-bert", help="for the part peers")
    parser.add_argument("--sample", type=int, default=300, help="tweets that each peer scores")
    parser.add_argument("--pool", type=int, default=150_000, help="for the cascade; 0 for none")
    parser.add_argument("--rounds", type=int, default=3, help="times that each job is run")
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
