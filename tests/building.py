"""Small real things for tests to work on: params, splits, checkpoints and trained models."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from longtail.cli import label as cli_label
from longtail.core import shards
from longtail.core.params import Params, read_yaml
from longtail.core.splits import Splits, label_columns
from longtail.labeller import cascade, students
from longtail.labeller.folder import ShardFolder
from longtail.labeller.job import label_into
from longtail.labeller.settings import LabellingSettings
from longtail.models import registry
from longtail.packaging import train_model
from longtail.text.markup import tokens
from longtail.text.profiles import normaliser
from longtail.text.vector_sources import VectorTable
from longtail.training.recipe import read_recipes
from tests.forking import run_module

ROOT = Path(__file__).parents[1]
MIRROR = ROOT.parent / "shared/datasets"
INSULT, PRAISE = "@bob you are such a pathetic idiot", "@bob you are such a brilliant friend"


def every_architecture():
    """For `parametrize`. The quick tests leave out all but the one that trains fastest."""
    marks = {name: [pytest.mark.slow] for name in registry.names()} | {"linear": []}
    return [pytest.param(name, marks=own) for name, own in marks.items()]


def copy_project(folder, *others):
    """What DVC needs to run the pipeline, less params.yaml."""
    names = [".dvc/config", ".dvcignore", ".gitignore", "dvc.yaml", "longtail", "stages"]
    for name in (*names, "data/sample", *others):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy2)(ROOT / name, folder / name)
    return folder


def write_params(folder, changes=None, base=ROOT / "params.yaml"):
    """A params.yaml like `base`, with dotted keys changed."""
    values = read_yaml(base.read_bytes(), plain=True)
    for key, value in (changes or {}).items():
        *parents, last = key.split(".")
        block = values
        for parent in parents:
            block = block[parent]
        block[last] = value
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "params.yaml").write_text(yaml.dump(values, Dumper=yaml.CSafeDumper))
    return Params(folder / "params.yaml")


def label_command(*arguments, **options):
    """`longtail label`, with the defaults that only its command line would look up."""
    tuned = {"agreement": 0.99, "class_agreement": 0.95, "small_encoder": "none"}
    cli_label.label(*arguments, **tuned | options)


def sample_rows():
    with (ROOT / "data/sample/tweets.csv").open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def three_classes(row):
    return "OFF" if row["label"] == "OFF" else "the" if " the " in row["text"] else "NOT"


def two_labels(row):
    return {"the": " the " in row["text"], "OFF": row["label"] == "OFF"}


def sample_splits(profile, label_of=lambda row: row["label"]):
    rows = sample_rows()
    classes = ["the", "OFF"] if label_of is two_labels else sorted(set(map(label_of, rows)))
    if label_of is two_labels:
        truth = np.array([list(two_labels(row).values()) for row in rows], float)
        truth[:440:5, 0] = truth[1:440:5, 1] = np.nan
        labels = label_columns(truth)
    else:
        labels = {"label": [classes.index(label_of(row)) for row in rows]}
    table = pa.table(
        {
            "id": [row["id"] for row in rows],
            "text": [row["text"] for row in rows],
            **labels,
            profile: [normaliser(profile)(row["text"]) for row in rows],
        }
    )
    parts = table[:440], table[440:520], {"sample": table[520:]}
    return Splits("sample", classes, ["OFF"], *parts, multi_label=label_of is two_labels)


def tiny_checkpoint(folder, model_type="bert", **other_sizes):
    """An untrained two-layer encoder whose vocabulary is the sample's words."""
    import torch
    from transformers import AutoConfig, AutoModel, BertTokenizer

    words = {word for row in sample_rows() for word in tokens(row["text"].lower(), "light")}
    vocabulary = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", "##s", "@", "user", *sorted(words)]
    numbers = {word: number for number, word in enumerate(dict.fromkeys(vocabulary))}
    BertTokenizer(vocab=numbers).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64} | other_sizes
    config = AutoConfig.for_model(
        model_type, vocab_size=len(numbers), num_hidden_layers=2, pad_token_id=1, **sizes
    )
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    return folder


def classifier(folder, labels, problem=None, model_type="bert"):
    """An untrained classifier, as `transformers` saves one."""
    from transformers import AutoModelForSequenceClassification

    tiny_checkpoint(folder, model_type, initializer_range=0.5)
    names = dict(enumerate(labels))
    model = AutoModelForSequenceClassification.from_pretrained(
        folder, id2label=names, problem_type=problem, disable_mmap=True
    )
    model.save_pretrained(folder)
    return folder


def quick_settings(checkpoint):
    """Changes to params under which every architecture learns the sample in seconds."""
    blocks = Params(ROOT / "params.yaml").get("model", dict)
    word_models = [arch for arch in registry.names() if "vectors" in blocks[arch]]
    return {
        "model.bert.checkpoint": str(checkpoint),
        "model.bert.frozen_layers": None,
        "model.bert.learning_rate": 3e-3,
        "model.bert.epochs": 8,
        **{f"model.{arch}.learning_rate": 3e-3 for arch in word_models},
        **{f"model.{arch}.filters": 32 for arch in word_models if "filters" in blocks[arch]},
        **{
            f"model.{arch}.{width}": 32
            for arch in ("dme", "cdme")
            for width in ("projection_width", "hidden_width")
        },
        "model.svm.min_count": 2,
        "train.batch_size": 16,
        "train.checks_per_epoch": 1,
        "train.patience": None,
        "train.calibrate": False,
        "train.threshold": "even",
        "train.device": "cpu",
        "train.precision": "fp32",
    }


def prepare(folder, changes, role="teacher", **options):
    """Lay out what the train stage reads, with random word vectors, and give the recipe."""
    recipe = read_recipes(write_params(folder, changes))[role]
    settings = recipe.model_settings()
    splits = sample_splits(settings.profile, **options)
    splits.save(folder / "data/normalised")
    texts = splits.training[settings.profile].to_pylist()
    words = sorted({word.lower() for text in texts for word in tokens(text, settings.profile)})
    matrix = np.random.default_rng(0).normal(0, 0.5, (len(words), 200)).astype(np.float32)
    (folder / "data/vectors/teacher").mkdir(parents=True, exist_ok=True)
    for name in settings.vector_sources():
        VectorTable(words, matrix).save(folder / "data/vectors/teacher" / name)
    return recipe


def train(folder, changes, pseudo_labels=None, **options):
    """Train on the sample, and give the model's folder."""
    recipe = prepare(folder, changes, "student" if pseudo_labels else "teacher", **options)
    vectors = folder / "data/vectors/teacher"
    target = folder / "models/teacher"
    train_model(
        recipe, folder / "data/normalised", target, vectors=vectors, pseudo_labels=pseudo_labels
    )
    return target


def train_with_head(folder, quick, arch, head):
    """The sigmoid head has the labels of `two_labels`, with a fifth of each hidden in training."""
    if head == "softmax":
        return train(folder, quick | {"model.arch": arch})
    # With fewer epochs, the untrained encoder finds the word "the" only under some seeds.
    changes = {"model.arch": arch, "model.bert.epochs": 14, "model.svm.drop_stop_words": False}
    return train(folder, quick | changes, label_of=two_labels)


def write_pseudo_labels(folder, texts, offensive):
    folder.mkdir()
    labels = ["OFF" if p > 0.5 else "NOT" for p in offensive]
    columns = {"label": labels, "p_NOT": 1 - np.array(offensive), "p_OFF": offensive, "text": texts}
    pq.write_table(pa.table(columns), folder / shards.shard_name(0))
    shards.write_manifest(folder, [len(texts)])
    return folder


def recombined(count):
    """Distinct tweets: the start of one of the sample's, and the end of another."""
    words = [row["text"].split() for row in sample_rows()]
    random, texts = np.random.default_rng(0), {}
    while len(texts) < count:
        first, second = (words[index] for index in random.integers(len(words), size=2))
        texts[" ".join(first[: len(first) // 2] + second[len(second) // 2 :])] = None
    return pa.table({"id": [f"t{number}" for number in range(count)], "text": list(texts)})


def cut(table, size):
    return [table[start : start + size] for start in range(0, len(table), size)]


def labelling_settings(**changes):
    defaults = Params(ROOT / "params.yaml").get("pseudo_label", dict)
    return LabellingSettings(**defaults | {"device": "cpu", "precision": "fp32"} | changes)


def label(folder, model, tables, *, total=0, overwrite=False, **changes):
    settings = labelling_settings(**changes)
    return label_into(
        ShardFolder(folder), model, tables, settings, total=total, overwrite=overwrite
    )


def python(*arguments, stdin=None, cwd=ROOT, **environment):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        input=stdin,
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )


def module(name, *arguments, stdin=None, cwd=ROOT, **environment):
    """As `python("-m", name, ...)`, but quick. Variables that Python reads at start-up are lost."""
    return run_module(name, arguments, cwd=cwd, environment=os.environ | environment, stdin=stdin)


def command(*arguments, **options):
    return module("longtail", *arguments, **options)


def assert_one_line_error(result, *phrases):
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    last = result.stderr.strip().splitlines()[-1]
    assert last.startswith("error: ")
    for phrase in phrases:
        assert phrase in last


def favour_step(monkeypatch, name):
    """Have the cascade use its CNN or its small encoder, though the tests' teachers are tiny."""
    if name == cascade.CNN:
        monkeypatch.setattr(cascade, "_CNN_WEIGHTS", 100)
        return
    nets = []  # the first that is weighed is the teacher

    def weights_of(net):
        nets.append(net)
        return 10 if net is nets[0] else 1

    monkeypatch.setattr(students, "weights_of", weights_of)
    monkeypatch.setattr(cascade, "_pays", lambda *_: True)
    monkeypatch.setattr(cascade, "_NGRAM_COST", 5)
