"""The study of several data sets, on the sample, and its parts against independent answers."""

import csv
import json
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from dvc.repo import Repo
from safetensors.numpy import load_file
from sklearn.metrics import roc_auc_score
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import longtail
from longtail import shards
from longtail.corpora.splits import Splits
from longtail.runtime.errors import LongtailError
from longtail.runtime.params import Params
from longtail.studies.combined.adaptation import masked
from longtail.studies.combined.changes import changed
from longtail.studies.combined.oversampling import oversample
from longtail.studies.combined.row_scores import RowScores
from longtail.studies.combined.settings import CombinedStudy, Oversampling
from stages.combined import configure, detoxify, leave_out, report, strongest
from stages.combined.training import Training
from stages.combined.unit import Unit
from tests.building import ROOT, write_params
from tests.combined_sample import combined_sample

STUDY = ROOT / "studies/combined"


def test_a_change_reaches_every_block_under_a_star_and_leaves_the_original():
    shared = {"limit": 1}
    values = {"sources": {"a": shared, "b": shared, "c": None}}
    assert changed(values, {"sources.*.limit": 2, "sources.a.limit": 3}) == {
        "sources": {"a": {"limit": 3}, "b": {"limit": 2}, "c": None}
    }
    assert shared == {"limit": 1}
    with pytest.raises(LongtailError, match=r"sauces\.a is not a setting"):
        changed(values, {"sauces.a": 1})


def test_stored_rows_give_scikit_learns_auc_and_paired_resamples():
    random = np.random.default_rng(0)
    hateful = random.random(301) < 0.3
    scores = (random.normal(size=301) + hateful).round(1)  # with ties
    outputs = {"first": scores, "same_order": 2 * scores}
    packed = RowScores.of(list(map(str, range(301))), hateful, scores > 0, outputs).packed()
    rows = RowScores.unpack(json.loads(json.dumps(packed)))
    area = rows.auc("first")
    assert rows.flagged.tolist() == (scores > 0).tolist()
    assert area.value == pytest.approx(roc_auc_score(hateful, scores))
    assert (area - rows.auc("same_order")).interval == (0, 0)
    drawn = [roc_auc_score(hateful[n], scores[n]) for n in random.integers(301, size=(200, 301))]
    assert area.resampled.std() == pytest.approx(np.std(drawn), rel=0.2)


def test_oversampling_ranks_across_shards_and_keeps_the_thresholds(tmp_path):
    for number, hate in enumerate([[0.1, 0.2], [0.9, 0.8]]):
        pq.write_table(pa.table({"p_hate": hate}), tmp_path / shards.shard_name(number))
    shards.write_manifest(tmp_path, [2, 2], thresholds=[1, 1, 2])
    oversample(tmp_path, tmp_path / "more", Oversampling(share=0.5, copies=2))
    found = pa.concat_tables(shards.read_shards(tmp_path / "more"))["p_hate"].to_pylist()
    assert found == [0.1, 0.2, 0.9, 0.9, 0.8, 0.8]
    assert shards.read_manifest(tmp_path / "more")["thresholds"] == [1, 1, 2]


def test_masking_follows_berts_rates_and_spares_special_tokens(checkpoint):
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    tokens = torch.tensor([[tokenizer.cls_token_id, *[20] * 99]] * 500)
    torch.manual_seed(0)
    corrupted, chosen = masked(tokens, tokenizer, 0.15)
    assert not chosen[:, 0].any()
    assert corrupted[~chosen].equal(tokens[~chosen])
    shares = chosen, corrupted[chosen] == tokenizer.mask_token_id, corrupted[chosen] == 20
    assert [s.float().mean().item() for s in shares] == pytest.approx([0.15, 0.8, 0.1], abs=0.02)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning:dvc")
def test_dvc_has_one_stage_for_each_unit_that_configure_plans(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    study = tmp_path / "studies/combined"
    study.mkdir(parents=True)
    for name in ("dvc.yaml", "params.yaml"):
        (study / name).write_bytes((STUDY / name).read_bytes())
    params = Params(study / "params.yaml")
    configure.main(params, study)
    with Repo.init(str(tmp_path)) as repo:
        units = [stage for stage in repo.index.stages if "@" in stage.name]
        outs = sorted(out.def_path for stage in units for out in stage.outs)
        assert all(dep.exists for stage in units for dep in stage.deps)
    planned = params.get("study", CombinedStudy).units()
    assert outs == sorted(f"metrics/runs/{name}.json" for name in planned)


@pytest.mark.slow
def test_the_study_on_the_sample(tmp_path, quick, checkpoint):
    toxic = tmp_path / "toxic"
    AutoModelForSequenceClassification.from_pretrained(
        checkpoint, id2label=dict(enumerate(["toxic", "insult", "identity_hate"]))
    ).save_pretrained(toxic)
    AutoTokenizer.from_pretrained(checkpoint).save_pretrained(toxic)
    shipped = Params(STUDY / "params.yaml").get("study.variants", dict)
    variants = {name: shipped[name] for name in ("base", "adapted", "oversampled", "linear")}
    changes = {k: v for k, v in quick.items() if k.startswith(("train.", "model.bert."))}
    changes |= combined_sample(tmp_path / "sources") | {
        "model.bert.epochs": 2,
        "predict.precision": "fp32",
        "pseudo_label.precision": "fp32",
        "method.validation_rows": 30,
        "method.dressed_source": "forum",
        "study.left_out": ["chat"],
        "study.variants": variants,
        "study.strongest": {"model.arch": "linear", "train.threshold": "flag_rate"},
        "study.detoxify": {"checkpoint": str(toxic), "sets": ["chat", "forum", "dressing"]},
    }
    out = tmp_path / "study"
    params = write_params(out, changes, STUDY / "params.yaml")
    configure.main(params, out)
    report.main(params, out)
    assert "none is chosen yet" in (out / "metrics/report.md").read_text()
    for variant in ("base", "adapted", "oversampled"):
        leave_out.main(params, out, f"{variant}-chat-0")
    assert len(list(out.glob("data/work/weights-*/weights"))) == 3  # base also taught the student
    for name in ("chat", "forum", "dressing"):
        detoxify.main(params, out, name)
    strongest.main(params, out, "teacher")
    report.main(params, out)

    text = (out / "metrics/report.md").read_text()
    assert "not finished: `linear-chat-0`, `strongest-student`." in text
    results = {path.stem: path.read_text() for path in out.glob("metrics/runs/*")}
    assert not any("idiot" in own or str(tmp_path) in own for own in results.values())
    base, student = (json.loads(results[f"{name}-chat-0"]) for name in ("base", "oversampled"))
    assert list(base["sets"]) == ["chat_validation", "chat"]
    assert {name: own["rows"] for name, own in base["sources"].items()} == {
        "forum": 30,
        "reviews": 30,
    }
    unit = Unit(out, "base-chat-0")
    pool = shards.read_manifest(unit.data() / "pool")["rows"]
    assert student["training"]["pseudo_rows"] == pool + 4 * np.ceil(0.05 * pool)
    (adapted,) = map(load_file, out.glob("data/work/adapted-*/checkpoint/model.safetensors"))
    before = load_file(checkpoint / "model.safetensors")
    unchanged = {name for name in before if (before[name] == adapted[name]).all()}
    assert "pooler.dense.weight" in unchanged
    assert "encoder.layer.0.output.dense.weight" not in unchanged

    splits = Splits.load(unit.data() / "splits")
    test = splits.tests["chat"].to_pydict()
    hateful = np.isin(test["label"], splits.scheme("chat").hate)
    found = longtail.load(Training(unit).final_model() / "model").predict_proba(test["text"])
    expected = roc_auc_score(hateful, found[:, 2])
    assert base["sets"]["chat"]["auc"]["hate"]["value"] == pytest.approx(expected, abs=1e-4)
    tables = {
        path.stem: {
            next(iter(row.values())): row for row in csv.DictReader(path.read_text().splitlines())
        }
        for path in out.glob("metrics/tables/*.csv")
    }
    rows = tables["chat_test"]
    assert float(rows["base"]["AUC"]) == pytest.approx(expected, abs=0.02)
    rival = max(float(rows[f"Detoxify, {name}"]["AUC"]) for name in ("toxic", "identity_hate"))
    lead = float(rows["base"]["AUC"]) - rival
    assert float(rows["base"]["Less Detoxify"]) == pytest.approx(lead, abs=2e-4)
    assert tables["strongest_macro_f1"]["forum"]["teacher less Detoxify"]
    chosen = max(list(variants)[:3], key=lambda name: float(tables["chat_validation"][name]["AUC"]))
    assert f"`{chosen}` has the highest" in text

    plans = {path: path.read_text() for path in out.glob("data/plan/*")}
    changes["study.variants"] = {"unweighted": shipped["unweighted"], **variants}
    changes["study.detoxify"]["checkpoint"] = str(tmp_path / "missing")
    configure.main(params := write_params(out, changes, STUDY / "params.yaml"), out)
    rerun = {path.stem for path, plan in plans.items() if path.read_text() != plan}
    assert rerun == {"detoxify-chat", "detoxify-forum", "detoxify-dressing"}
    detoxify.main(params, out, "chat")
    report.main(params, out)
    text = (out / "metrics/report.md").read_text()
    assert "could not get Detoxify's model: `detoxify-chat`" in text
    assert "other settings or code: `detoxify-forum`" in text
