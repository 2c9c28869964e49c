"""Long posts, explanations, ONNX and the model card."""

import csv
import io
import json
import re
import shutil
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import f1_score

import longtail
from longtail.datasets.tables.files import Layout
from longtail.datasets.tables.reader import read_tweets
from longtail.models import linear, registry
from longtail.models.folder import Description
from longtail.models.model import Model
from longtail.models.runtimes import onnx_export, onnx_scorer
from longtail.models.windows import cut, windows
from longtail.packaging import train_model
from tests import building
from tests.building import INSULT, PRAISE, ROOT, assert_one_line_error, command, sample_rows, train

NETWORKS = sorted(set(registry.names()) - set(registry.ESTIMATORS))
KIND = " ".join([PRAISE] * 40)
TEXTS = [row["text"] for row in sample_rows()[520:]]


@given(st.lists(st.integers(1, 20), min_size=1, max_size=200), st.integers(80, 280))
def test_windows_fit_and_keep_neighbours_together(lengths, size):
    words = [str(number).ljust(length, "x") for number, length in enumerate(lengths)]
    pieces = cut(" \n ".join(words), size)
    assert max(map(len, pieces)) <= size
    assert list(dict.fromkeys(word for piece in pieces for word in piece.split())) == words
    for pair in pairwise(words):
        assert len(pair[0]) > size // 4 or any(" ".join(pair) in piece for piece in pieces)


def test_a_window_that_overflows_is_cut_again_even_without_spaces():
    text = "".join(map(chr, range(0x4E00, 0x4E00 + 3000)))
    pieces = windows(text, lambda pieces: [len(piece) > 100 for piece in pieces])
    assert max(map(len, pieces)) <= 100
    assert all(any(text[n : n + 5] in piece for piece in pieces) for n in range(len(text)))
    assert windows(" " * 900, lambda pieces: [True] * len(pieces)) == [""]


@pytest.mark.parametrize("arch", ["bert", "cnn_gru", "hybrid_cnn", "linear"])
@pytest.mark.slow
def test_an_insult_at_the_end_of_a_long_post_is_read(arch, trained, tmp_path):
    model = longtail.load(trained(arch))
    texts = [KIND, INSULT, " ".join([KIND, *[INSULT] * 8]), PRAISE]
    assert list(model.too_long(texts)) == [True, False, True, False]
    assert list(model.predict(texts)) == ["NOT", "OFF", "OFF", "NOT"]
    found = model.predict_proba(texts)
    assert found[2, 1] == pytest.approx(model.predict_proba(cut(texts[2], 280))[:, 1].max(), 1e-5)

    building.label(tmp_path / "out", trained(arch), [pa.table({"id": texts, "text": texts})])
    np.testing.assert_allclose(pq.read_table(tmp_path / "out")["p_OFF"], found[:, 1], atol=1e-5)


def keyword_model(rows, classes, hate_classes, version=3):
    class Keywords(linear.LinearScorer):
        def score(self, texts):
            found = [next(row for word, row in rows.items() if word in t) for t in texts]
            return np.log(np.clip(found, 1e-30, 1))

    settings = yaml.safe_load((ROOT / "params.yaml").read_text())["model"]["linear"]
    description = Description.uncalibrated("linear", settings, classes, hate_classes)
    description.format_version = version
    return Model(description, str, Keywords({}, None, None))


@pytest.mark.parametrize(("version", "labels"), [(2, ["a", "fine"]), (3, ["a", "a"])])
def test_one_word_at_the_end_decides_and_any_flagged_window_flags_the_post(version, labels):
    # "rude" has the most hate in sum, but only "vile" has one class above the harmless one.
    rows = {"rude": [0.3, 0.3, 0.4], "vile": [0.55, 0, 0.45], "": [0, 0, 1]}
    model = keyword_model(rows, ["a", "b", "fine"], ["a", "b"], version)
    assert list(model.predict([f"rude {KIND} vile", f"rude {KIND}"])) == labels


@pytest.mark.parametrize("version", [2, 3])
def test_a_combined_model_gives_a_long_post_the_most_severe_label_of_any_window(version):
    # The harmless windows are nearer to hate than the rude one is.
    rows = {"rude": [0.04, 0.955, 0.005], "vile": [0.2, 0.2, 0.6], "": [0.97, 0.01, 0.02]}
    model = keyword_model(rows, ["neither", "offensive", "hate"], ["hate"], version)
    texts = [KIND, f"{KIND} rude", f"rude {KIND} vile"]
    assert list(model.predict(texts)) == ["neither", "offensive", "hate"]


def test_long_posts_are_read_a_few_at_a_time(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(["x" * 600, "y" * 600, "a", "b", "c", "d"]))
    tables = read_tweets([tmp_path / "a.txt"], Layout(), 3, characters=1000)
    assert [table["id"].to_pylist() for table in tables] == [["1", "2"], ["3", "4", "5"], ["6"]]


def test_a_words_weight_is_the_fall_in_log_odds_without_any_copy_of_it(trained):
    model = longtail.load(trained("linear"))
    texts = ["Idiot! you are an idiot", "", f"{KIND} {INSULT} idiot idiot", PRAISE]
    reasons = longtail.explain(model, texts)
    both = model.predict_proba([texts[0], "you are an"])
    odds = np.log(both[:, 1] / both[:, 0])
    assert reasons[0][0] == ("Idiot", pytest.approx(odds[0] - odds[1], abs=0.005))
    assert reasons[1] == []
    assert reasons[2] == longtail.explain(model, [model.worst_window(texts[2], 0)])[0] != []
    assert {"brilliant", "friend"} & set(dict(reasons[3][:2]))
    assert all(len(own) <= 5 and min(dict(own).values(), default=1) > 0 for own in reasons)


def test_predict_explains_texts_from_the_command_line(trained):
    texts = ["--text", "=1+1, you idiot", "--text", ""]
    result = command("predict", trained("linear"), *texts, "--explain", "--keep-columns")
    first, second = csv.DictReader(io.StringIO(result.stdout))
    assert (first["id"], first["label"], first["text"]) == ("1", "OFF", "'=1+1, you idiot")
    assert re.match(r"idiot \(\d\.\d\d\)", first["explanation"])
    assert (second["id"], second["explanation"]) == ("2", "")
    for arguments in ([], ["-", *texts]):
        assert_one_line_error(command("predict", trained("linear"), *arguments), "either INPUT")


@pytest.mark.parametrize("arch", NETWORKS)
@pytest.mark.slow
def test_every_network_exports_with_its_own_scores(arch, trained, tmp_path):
    onnx_export.export(trained(arch), tmp_path / "m.onnx")
    model, session = (
        longtail.load(trained(arch)),
        onnx_scorer.open_session(str(tmp_path / "m.onnx")),
    )
    encoded = model.scorer.encode(list(map(model.normalise, TEXTS)))
    tokens, mask = (part.long().numpy() for part in encoded.pad(np.arange(len(TEXTS))))
    tokens[mask == 0] = 3  # whatever a tokenizer pads with
    (logits,) = session.run(["logits"], {"input_ids": tokens, "attention_mask": mask})
    expected = np.diff(np.log(model.predict_proba(TEXTS)))
    np.testing.assert_allclose(np.diff(logits), expected, atol=1e-3)


@pytest.mark.slow
def test_a_multi_label_export_holds_all_that_gives_its_flags(trained, tmp_path):
    model = longtail.load(trained("bert", "sigmoid")).with_threshold({"the": 0.9})
    model.save(tmp_path / "model")
    onnx_export.export(tmp_path / "model", tmp_path / "m.onnx")
    session = onnx_scorer.open_session(str(tmp_path / "m.onnx"))
    stored = json.loads(session.get_modelmeta().custom_metadata_map["longtail"])
    encoded = model.scorer.encode(list(map(model.normalise, TEXTS)))
    tokens, mask = encoded.padded(np.arange(len(TEXTS)))
    (logits,) = session.run(None, {"input_ids": tokens, "attention_mask": mask.astype(np.int64)})
    assert (stored["head"], stored["calibration"]) == ("sigmoid", None)
    section = (ROOT / "docs/shipping.md").read_text().partition("## ONNX")[2]
    code, names = re.findall(r"```python\n(.*?)```", section, re.S)[1], {"np": np, "logits": logits}
    exec(code, names := names | {"model": stored})
    np.testing.assert_array_equal(names["flags"], model.flags(TEXTS))
    calibration = {"scales": [2] * logits.shape[1], "offsets": [-1] * logits.shape[1]}
    exec(code, names := names | {"model": stored | {"calibration": calibration}})
    np.testing.assert_allclose(names["probabilities"], expit(2 * logits - 1), atol=1e-6)


@pytest.fixture(scope="module")
def three_classes(quick, tmp_path_factory):
    def label_of(row):
        return "NOT" if row["label"] == "NOT" else "hate" if " the " in row["text"] else "OFF"

    return train(
        tmp_path_factory.mktemp("three"), quick | {"model.arch": "bert"}, label_of=label_of
    )


@pytest.mark.slow
@pytest.mark.parametrize("version", [2, 3])
def test_the_manuals_code_gives_the_librarys_answers(version, three_classes, tmp_path):
    folder = shutil.copytree(three_classes, tmp_path / "model")
    calibration = {"scale": 0.5, "offsets": [0, -0.4, 0.1]}
    changes = {"calibration": calibration, "thresholds": [0.3, 0.5, 0.3], "format_version": version}
    changes |= {"classes": ["neither", "offensive", "hate"], "hate_classes": ["hate"]}
    description = json.loads((folder / "longtail.json").read_text())
    (folder / "longtail.json").write_text(json.dumps(description | changes))
    (tmp_path / "mine.txt").write_text("\n".join(TEXTS))
    result = command("export", "model", "--check", "mine.txt", cwd=tmp_path, PYTHONPATH=str(ROOT))
    assert "on 124 texts" in result.stderr

    model, graph = longtail.load(folder), str(tmp_path / "model.onnx")
    onnx_scorer.open_session(graph)  # turns the runtime's telemetry off
    names = {"folder": folder, "graph": graph, "normalised": list(map(model.normalise, TEXTS))}
    section = (ROOT / "docs/shipping.md").read_text().partition("## ONNX")[2]
    exec(re.search(r"```python\n(.*?)```", section, re.S)[1], names)
    np.testing.assert_allclose(names["probabilities"], model.predict_proba(TEXTS), atol=1e-5)
    assert list(names["labels"]) == list(model.predict(TEXTS))


def test_a_graph_that_differs_is_not_written(trained, tmp_path, monkeypatch):
    def ignoring_the_mask(self, tokens, mask):
        return self.net(tokens, mask >= 0)

    monkeypatch.setattr(onnx_export._AsTransformers, "forward", ignoring_the_mask)
    with pytest.raises(longtail.LongtailError, match="differ by up to"):
        onnx_export.export(trained("bert"), tmp_path / "m.onnx")
    with pytest.raises(longtail.LongtailError, match="linear is no network"):
        onnx_export.export(trained("linear"), tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_a_card_gives_the_models_own_scores_and_biases(quick, tmp_path):
    changes = quick | {"model.arch": "linear", "data.name": "dt"}
    recipe = building.prepare(tmp_path, changes, "student")
    in_pool = "a pathetic idiot of the pool"
    pool = building.write_pseudo_labels(tmp_path / "pool", [in_pool], [0.9])
    probes = [
        *(["dialect", "set", "african_american", False, t] for t in (INSULT, PRAISE, in_pool)),
        ["dialect", "set", "white", False, PRAISE],
        ["hatecheck", "slur", "<b>|", True, INSULT],
        ["hatecheck", "praise", "<b>|", False, INSULT],
    ]
    (tmp_path / "probes.json").write_text(json.dumps({"probes": probes, "skipped": {}}))
    options = {"pseudo_labels": pool, "probes": tmp_path / "probes.json"}
    train_model(recipe, tmp_path / "data/normalised", tmp_path / "model", **options)

    card = (tmp_path / "model/README.md").read_text()
    predicted = longtail.load(tmp_path / "model").predict(TEXTS)
    score = f1_score([row["label"] for row in sample_rows()[520:]], predicted, average="macro")
    assert f"| sample | 80 | {score:.3f} (" in card
    assert "| set | 50% of 2 (9% to 91%) | 0% of 1 (0% to 79%) |" in card
    assert r"| \<b\>\| | 100% of 1 (21% to 100%) | 0% of 1 (0% to 79%) |" in card
    for phrase in ("Davidson et al. (2017) and their", "TweetEval", "1 model-labelled", "Intended"):
        assert phrase in card
    assert "idiot" not in card


def test_a_card_says_what_was_not_measured_and_names_no_path(trained, checkpoint):
    card = (trained("bert") / "README.md").read_text()
    assert "Dialect bias is not measured" in card
    assert f"fine-tuned from a local checkpoint, {checkpoint.name}," in card
    assert str(checkpoint.parent) not in card
