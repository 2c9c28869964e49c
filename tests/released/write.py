"""Writes the fixtures in this folder with an earlier release's own code. See README.md.

The imports name that release's modules, so they stay as they are when today's modules move.
"""
# isort: skip_file

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import zipfile
from http.server import ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

import longtail
from longtail.cli.app import main
from longtail.labelling.folder import Folder
from longtail.text.normalising import word_statistics
from longtail.text.vector_table import VectorTable
from longtail.training.fit import train_model
from tests import building
from tests.fake_x import FakeX

HERE = Path(__file__).resolve().parent

TEXTS = [
    "@bob you are such a pathetic idiot",
    "@bob you are such a brilliant friend",
    "tea, toast and the news about the festival",
    "what a clown 🙄😂 honestly",
    "you are such a st*pid 1d10t, a real m u p p e t, a сlоwn",
    "the budget again #StupidMuppet #patheticclown #whataday",
    "I CAN'T believe it, sooooo clever!!! :) &amp; https://example.invalid/a 2024",
    "",
]
# Longer than any model reads at once, with the insult at its far end.
LONG_POST = "Thanks to our landlord for sorting out the budget. " * 30 + " ".join([TEXTS[0]] * 3)

# Changes to each architecture's block of params.yaml. Between them they use every profile.
NARROW = {"filters": 8, "learning_rate": 1e-2}
NARROW_META = {"projection_width": 16, "hidden_width": 8, "learning_rate": 1e-2}
MODELS = {
    "bert": {"learning_rate": 1e-3},
    "cnn": NARROW | {"profile": "light"},
    "cnn_gru": NARROW | {"hidden_width": 16},
    "cnn_scnn": NARROW,
    "hybrid_cnn": NARROW,
    "cnn_bilstm": NARROW | {"hidden_width": 8},
    "dme": NARROW_META,
    "cdme": NARROW_META,
    "svm": {},
    "linear": {},
}
THREE_CLASSES = {"cnn_scnn", "dme"}
VECTOR_WIDTH = 16
COMMONEST_COUNTS = 3000

# The model and options of each `longtail label` job. Each makes four shards.
JOBS = {
    "exact": ("bert", []),
    "cascade": ("cnn_gru", ["--engine", "cascade", "--small-encoder", "none"]),
}
JOB_OPTIONS = ["--shard-size", "400", "--device", "cpu", "--precision", "fp32", "--workers", "1"]
JOB_ROWS = 1600


def run(*arguments):
    subprocess.run([sys.executable, "-m", "longtail", *map(str, arguments)], check=True)


def write_zip(target, folder, names):
    with zipfile.ZipFile(target, "w") as archive:
        for name in sorted(map(str, names)):
            # A bare ZipInfo has a fixed date, so the same files give the same archive.
            entry = zipfile.ZipInfo(name)
            archive.writestr(entry, (folder / name).read_bytes(), zipfile.ZIP_DEFLATED)


def write_project():
    """What `longtail init` commits, and the posts that it leaves out of Git."""
    project = Path("project")
    project.mkdir()
    posts = shutil.copy(building.ROOT / "data/sample/tweets.csv", project / "posts.csv")
    run("init", project, "--data", posts)
    committed = subprocess.check_output(["git", "ls-files"], cwd=project, text=True).splitlines()
    write_zip(HERE / "project.zip", project, [*committed, "posts.csv"])


def shorten_word_lists():
    """The `long_tail` profile stores its word counts in each model, and all of them are 2.6 MB."""
    read = word_statistics._symspell_counts

    def commonest(name):
        return dict(sorted(read(name).items(), key=lambda item: -item[1])[:COMMONEST_COUNTS])

    word_statistics._symspell_counts = commonest


def train(arch, calibrated):
    """Train on the sample, into files/models/<arch>."""
    work, target = Path("work", arch), Path("files/models", arch)
    changes = building.quick_settings(Path("encoder")) | {"model.arch": arch}
    changes |= {f"model.{arch}.{key}": value for key, value in MODELS[arch].items()}
    if calibrated:
        changes |= {"train.calibrate": True, "train.threshold": "macro_f1"}
    labels = {"label_of": building.three_classes} if arch in THREE_CLASSES else {}
    recipe = building.prepare(work, changes, **labels)
    vectors = work / "data/vectors/teacher"
    for number, source in enumerate(sorted(vectors.iterdir())):
        wide = VectorTable.load(source)
        shutil.rmtree(source)
        columns = wide.matrix[:, number * VECTOR_WIDTH :][:, :VECTOR_WIDTH]
        VectorTable(wide.words, columns.copy()).save(source)
    train_model(recipe, work / "data/normalised", target, vectors=vectors)
    return target


def scores(folder, texts):
    model = longtail.load(folder, device="cpu")
    return {
        "classes": model.classes_.tolist(),
        "probabilities": model.predict_proba(texts).round(7).tolist(),
        "labels": model.predict(texts).tolist(),
    }


def write_jobs():
    """Each job as Ctrl-C leaves it after two shards, and as it ends when it is run again."""
    jobs = Path("files/jobs")
    jobs.mkdir()
    rows = building.recombined(JOB_ROWS).to_pylist()
    (jobs / "posts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    write = Folder.write

    def write_until_the_third_shard(folder, name, content):
        if name == "part-000002.parquet":
            raise KeyboardInterrupt
        write(folder, name, content)

    commands = {}
    for name, (model, options) in JOBS.items():
        commands[name] = ["label", f"models/{model}", "jobs/posts.jsonl", *options, *JOB_OPTIONS]
        stopped, finished = f"jobs/{name}/stopped", f"jobs/{name}/finished"
        with contextlib.chdir("files"):
            with (
                patch.object(Folder, "write", write_until_the_third_shard),
                patch.object(sys, "argv", ["longtail", *commands[name], "-o", stopped]),
                contextlib.suppress(SystemExit),
            ):
                main()
            shutil.copytree(stopped, finished)
            run(*commands[name], "-o", finished)
    return commands


def write_store():
    """A store with an entry of every kind, and what `longtail hydrate` then finds in it."""
    store = Path("files/store")
    store.mkdir()
    x = FakeX()
    server = ThreadingHTTPServer(("127.0.0.1", 0), x.handler())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ.update(X_API_URL=f"http://127.0.0.1:{server.server_port}", X_BEARER_TOKEN=x.TOKEN)

    def file_of(*ids):
        Path("ids.txt").write_text("".join(f"{identity}\n" for identity in ids))
        return "ids.txt"

    too_large_for_sqlite = 9_300_000_000_000_000_001
    ids = [101, 102, 103, 104, 105, 106, 107, 108, too_large_for_sqlite]
    x.long, x.edited = {102}, {103: 203}
    x.gone = {
        104: "resource-not-found",
        105: "not-authorized-for-resource",
        106: "resource-unavailable",
    }
    run("hydrate", file_of(*ids), "-o", "bought.jsonl", "--max-posts", 100)
    run("forget", file_of(107))
    x.gone[108] = "resource-not-found"
    run("forget", file_of(108), "--recheck", "--max-posts", 100)
    server.shutdown()

    shutil.copy(file_of(*ids, 203), store)
    run("hydrate", store / "ids.txt", "-o", store / "hydrated.jsonl")
    for name in ("tweets.sqlite", "withdrawals.log"):
        shutil.copy(Path(os.environ["XDG_CACHE_HOME"], "longtail", name), store)


def write_release(name, first_format):
    shorten_word_lists()
    building.tiny_checkpoint(Path("encoder"))
    archs = ["bert", "cnn_gru", "linear"] if first_format else MODELS
    # The code that wrote the first format cut a long post short, where releases read all of it.
    texts = TEXTS if first_format else [*TEXTS, LONG_POST]
    expected = {
        "texts": texts,
        "models": {arch: scores(train(arch, not first_format), texts) for arch in archs},
        "jobs": {},
    }
    if not first_format:
        expected["jobs"] = write_jobs()
        write_store()
        write_project()
    files = Path("files")
    names = (path.relative_to(files) for path in files.rglob("*") if path.is_file())
    write_zip(HERE / f"{name}.zip", files, names)
    (HERE / f"{name}.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-format", action="store_true", help="write three models alone")
    first_format = parser.parse_args().first_format
    if Path(longtail.__file__).parents[1] != Path.cwd():
        sys.exit("Run this in the release's checkout, with that folder as PYTHONPATH.")
    commit = subprocess.check_output(["git", "rev-parse", "--short=7", "HEAD"], text=True).strip()
    # Every path is relative to a scratch folder, so that no fixture names this machine's folders.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["XDG_CACHE_HOME"] = str(Path("cache").resolve())
        write_release(commit, first_format)
