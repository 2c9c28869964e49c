"""Writes the fixtures in this folder with an earlier release's own code. See README.md.

The imports name that release's modules, so they stay as they are when today's modules move.
"""
# isort: skip_file

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from unittest.mock import patch

import longtail
from longtail.cli.app import main
from longtail.labelling.storage.folder import ShardFolder
from longtail.packaging.model_folder import train_model
from longtail.training.settings import role_recipe
from longtail.core.params import Params
from tests import building
from tests.combined_sample import combined_sample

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

# Each model's architecture. Those named combined are trained on several sources.
MODELS = {"combined_bert": "bert", "combined_linear": "linear", "cnn_gru": "cnn_gru"}
CHANGES = {"train.calibrate": True, "train.threshold": "macro_f1", "model.bert.epochs": 14}
CHANGES |= {"model.cnn_gru.profile": "light", "model.cnn_gru.filters": 8}
CHANGES |= {"model.cnn_gru.hidden_width": 16, "model.cnn_gru.learning_rate": 1e-2}

# The model and options of each `longtail label` job. Each makes four shards.
JOBS = {"exact": ("combined_bert", []), "cascade": ("cnn_gru", ["--engine", "cascade"])}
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


def write_project(release):
    """What `longtail init` commits, and the posts that it leaves out of Git."""
    project = Path("project")
    project.mkdir()
    posts = shutil.copy(building.ROOT / "data/sample/tweets.csv", project / "posts.csv")
    run("init", project, "--data", posts)
    committed = subprocess.check_output(["git", "ls-files"], cwd=project, text=True).splitlines()
    write_zip(HERE / f"project-{release}.zip", project, [*committed, "posts.csv"])


def train(name):
    """Train on the sample, into files/models/<name>."""
    work, target = Path("work", name), Path("files/models", name)
    changes = building.quick_settings(Path("encoder")) | CHANGES | {"model.arch": MODELS[name]}
    if name.startswith("combined"):
        building.write_params(work, changes | combined_sample(Path("sources")))
        for stage in ("configure", "fetch", "hydrate", "split", "normalise", "embed"):
            options = ["--params", work / "params.yaml", "--out", work]
            subprocess.run([sys.executable, "-m", f"stages.{stage}", *options], check=True)
        recipe = role_recipe(Params(work / "params.yaml"), "teacher")
    else:
        recipe = building.prepare(work, changes, label_of=building.three_classes)
    train_model(recipe, work / "data/normalised", target, vectors=work / "data/vectors/teacher")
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
    write = ShardFolder.write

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
                patch.object(ShardFolder, "write", write_until_the_third_shard),
                patch.object(sys, "argv", ["longtail", *commands[name], "-o", stopped]),
                contextlib.suppress(SystemExit),
            ):
                main()
            shutil.copytree(stopped, finished)
            run(*commands[name], "-o", finished)
    return commands


def write_release(name):
    building.tiny_checkpoint(Path("encoder"))
    held_out = [row["text"] for row in building.sample_rows()[520:]]
    texts = [*TEXTS, LONG_POST, *held_out]
    expected = {"texts": texts, "models": {model: scores(train(model), texts) for model in MODELS}}
    expected["jobs"] = write_jobs()
    write_project(name)
    files = Path("files")
    names = (path.relative_to(files) for path in files.rglob("*") if path.is_file())
    write_zip(HERE / f"{name}.zip", files, names)
    (HERE / f"{name}.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    if Path(longtail.__file__).parents[1] != Path.cwd():
        sys.exit("Run this in the release's checkout, with that folder as PYTHONPATH.")
    commit = subprocess.check_output(["git", "rev-parse", "--short=7", "HEAD"], text=True).strip()
    # Every path is relative to a scratch folder, so that no fixture names this machine's folders.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["XDG_CACHE_HOME"] = str(Path("cache").resolve())
        write_release(commit)
