"""`suggest` and `audit`, and the way back from their files into training."""

import csv
import json
import shutil
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pyarrow as pa
import pytest

import longtail
from longtail.active_learning import labelled_keys, suggest, write_suggestions
from longtail.cli.data import audit
from longtail.core.files import write_json
from longtail.datasets.split import draw_split
from longtail.datasets.tables.files import Layout, refuse_overwriting, refuse_overwriting_shards
from longtail.models.heads import Softmax
from longtail.text import duplicates
from longtail.text.duplicates import near_duplicate_key
from tests.building import ROOT, assert_one_line_error, command, sample_rows, sample_splits
from tests.datasets.test_own_labels import SPLIT, load

POOL = ROOT / "data/sample/pool.txt"
TEXTS = POOL.read_text(encoding="utf-8").splitlines()


def tables(texts, size=97):
    whole = pa.table({"id": list(map(str, range(len(texts)))), "text": texts})
    return [whole.slice(start, size) for start in range(0, len(texts), size)]


def read(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def write(path, rows):
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture(scope="module")
def model(trained):
    return longtail.load(trained("linear"))


def test_suggestions_are_uncertain_new_and_distinct_however_the_pool_is_cut(model):
    texts = [*TEXTS, *(text.upper() + "!!" for text in TEXTS), ""]
    labelled = set(map(near_duplicate_key, TEXTS[:100]))
    chosen, counts = suggest(model, tables(texts), 20, labelled, random_share=0.25)
    keys = set(map(near_duplicate_key, chosen["text"].to_pylist()))
    assert (len(keys), keys & labelled, counts["empty"]) == (20, set(), 1)
    picked = [row["text"] for row in chosen.to_pylist() if row["selection"] == "uncertain"]
    doubt, every = (np.abs(model.predict_proba(own)[:, 1] - 0.5) for own in (picked, TEXTS))
    assert len(picked) == 15
    assert doubt.max() < np.median(every)
    assert chosen == suggest(model, tables(texts, 1000), 20, labelled, random_share=0.25)[0]


def test_a_flood_of_almost_equal_posts_does_not_fill_the_list(model):
    surest = TEXTS[np.abs(model.predict_proba(TEXTS)[:, 1] - 0.5).argmin()]
    flood = [f"{surest} {number}" for number in range(1000, 1060)]
    chosen = suggest(model, tables(flood + TEXTS), 20, set(), random_share=0)[0]["text"].to_pylist()
    assert sum(text.startswith(surest) for text in chosen) <= 2


@pytest.mark.parametrize("name", ["2.csv", "2.xlsx", "2.json"])
def test_the_filled_in_file_is_training_data_and_only_its_random_posts_are_tested(
    name, trained, tmp_path
):
    (labels := tmp_path / "labels").mkdir()
    write(labels / "1.csv", [{"text": r["text"], "label": r["label"]} for r in sample_rows()[:200]])
    options = ["-n", "200", "--random-share", "0.5", "--labelled", labels, "-o", labels / name]
    assert command("suggest", trained("linear"), POOL, *options).returncode == 0
    if name.endswith("csv"):
        write(labels / name, [row | {"label": "OFF"} for row in read(labels / name)])
        rows = [row | {"text": TEXTS[int(row["id"]) - 1]} for row in read(labels / name)]
    elif name.endswith("xlsx"):
        book = openpyxl.load_workbook(labels / name)
        for row in book.active.iter_rows(min_row=2):
            row[2].value = "OFF"
        book.save(labels / name)
        header, *cells = book.active.values
        rows = [dict(zip(header, own, strict=True)) for own in cells]
    else:
        answer = {"annotations": [{"result": [{"value": {"choices": ["OFF"]}}]}]}
        tasks = json.loads((labels / name).read_text(encoding="utf-8"))
        (labels / name).write_text(json.dumps([task | answer for task in tasks]))
        rows = [task["data"] for task in tasks]
    picked, drawn = (
        {r["text"] for r in rows if r["selection"] == s} for s in ("uncertain", "random")
    )
    assert any(text.startswith("@") for text in picked)
    # A correction in a later file does not make a picked post a fair test.
    write(
        labels / "0-corrections.csv",
        [{"text": text, "label": "NOT"} for text in sorted(picked)[:60]],
    )
    splits, _ = draw_split(load(path=str(labels))[0], SPLIT, growing=True)
    training, *held_out = (set(table["text"].to_pylist()) for table in splits.tables)
    assert (len(picked), picked <= training) == (100, True)
    assert all(drawn & own for own in held_out)
    assert_one_line_error(command("suggest", trained("linear"), POOL, *options), "may hold labels")


@pytest.mark.parametrize("export", ["export.csv", "export.json"])
def test_label_studios_flat_exports_of_the_tasks_read_back_beside_them(export, tmp_path):
    head = Softmax(classes=["fine", "<rude> & bad"], hate_classes=["fine"], thresholds=[1, 1])
    posts = {"id": ["a", "b"], "text": TEXTS[:2], "label": ["", ""], "selection": ["random"] * 2}
    write_suggestions(pa.table(posts), tmp_path / "tasks.json", head)
    question = ElementTree.parse(tmp_path / "tasks.xml").find("Choices")
    tasks = json.loads((tmp_path / "tasks.json").read_text(encoding="utf-8"))
    # These are the columns that label-studio-sdk's converter adds.
    added = {"annotator": 1, "annotation_id": 7, "created_at": "2027-01-01", "lead_time": 2.5}
    rows = [
        task["data"] | {question.get("name"): choice.get("value")} | added
        for task, choice in zip(tasks, question, strict=True)
    ]
    (write if export.endswith("csv") else write_json)(tmp_path / export, rows)
    gold, _ = load(path=str(tmp_path), hate_classes=["<rude> & bad"])
    assert [gold.classes[n] for n in gold.training["label"].to_pylist()] == head.classes


def test_an_audit_puts_flipped_labels_first_and_names_conflicts(tmp_path):
    rows = [{key: row[key] for key in ("id", "text", "label")} for row in sample_rows()[:300]]
    other = {"NOT": "OFF", "OFF": "NOT"}
    flipped = {row["id"] for row in rows[::25]}
    for row in rows[::25]:
        row["label"] = other[row["label"]]
    rows.append({"id": "copy", "text": rows[1]["text"] + "!", "label": other[rows[1]["label"]]})
    write(tmp_path / "a.csv", rows)
    assert (
        command("audit", tmp_path / "a.csv", "-o", tmp_path / "out.csv", "--folds", "3").returncode
        == 0
    )
    found = read(tmp_path / "out.csv")
    assert list(found[0])[:4] == ["id", "text", "label", "suggested"]
    # By chance, fewer than one of the first 15 would be a flipped one.
    assert len(flipped.intersection(row["id"] for row in found[:15])) >= len(flipped) / 2
    assert found[0]["suggested"] == other[found[0]["label"]]
    conflicts = {row["id"]: row["conflicts_with"] for row in found if row["conflicts_with"]}
    assert conflicts == {"copy": rows[1]["id"], rows[1]["id"]: "copy"}


def test_an_audit_spares_most_of_a_rare_class_that_its_model_cannot_learn(tmp_path):
    rare = np.random.default_rng(0).permutation(200) < 40
    labels = np.where(rare, "hate", "none")
    write(
        tmp_path / "a.csv", [{"text": t, "label": n} for t, n in zip(TEXTS, labels, strict=False)]
    )
    audit([tmp_path / "a.csv"], tmp_path / "out.csv", folds=2)
    doubted = [row for row in read(tmp_path / "out.csv") if not row["conflicts_with"]]
    assert 0 < sum(row["label"] == "hate" for row in doubted) <= 8


def test_a_second_audit_leaves_the_corrections_in_the_first(tmp_path):
    (doubtful := tmp_path / "doubtful.csv").write_text("corrected")
    with pytest.raises(longtail.LongtailError, match="may hold labels"):
        audit([ROOT / "data/sample/tweets.csv"], doubtful)
    assert doubtful.read_text() == "corrected"


@pytest.fixture
def linked(tmp_path):
    """The folder `labels`, which reaches other places through links."""
    for name in ("labels", "store", "empty", "shards"):
        (tmp_path / name).mkdir()
    for name in ("store/a.csv", "b.csv", "shards/part-000000.parquet"):
        (tmp_path / name).write_text("posts")
    for name in ("store", "empty", "b.csv", "shards/part-000000.parquet"):
        (tmp_path / "labels" / name.rpartition("/")[2]).symlink_to(tmp_path / name)
    return tmp_path / "labels"


@pytest.mark.parametrize(
    "name", ["store/a.csv", "labels/store/a.csv", "store/new.csv", "labels/empty/new.csv", "b.csv"]
)
def test_an_output_is_no_input_by_any_path(name, linked):
    with pytest.raises(longtail.LongtailError, match="within the input"):
        refuse_overwriting(linked.parent / name, [linked])


@pytest.mark.parametrize("name", ["store", "shards"])
def test_shards_replace_no_input_by_any_path(name, linked):
    with pytest.raises(longtail.LongtailError, match="within the input"):
        refuse_overwriting_shards(linked.parent / name, [linked])


def test_an_output_may_lie_beside_a_linked_input(linked):
    assert refuse_overwriting(linked / "../c.csv", [linked]) is None


def test_a_copy_of_a_model_knows_its_test_posts_but_has_not_seen_them(trained, tmp_path):
    shutil.copytree(trained("linear"), tmp_path / "model")
    (test,) = sample_splits("light").tests.values()
    keys = set(map(near_duplicate_key, test["text"].to_pylist()))
    assert keys <= labelled_keys(tmp_path / "model", [], Layout())
    assert keys.isdisjoint(duplicates.read_hashes(tmp_path / "model" / duplicates.GOLD))


def test_a_projects_posts_are_not_new_to_a_model_from_elsewhere(tmp_path, monkeypatch):
    (splits := sample_splits("light")).save(tmp_path / "data/splits")
    monkeypatch.chdir(tmp_path)
    texts = [text for table in splits.tables for text in table["text"].to_pylist()]
    assert labelled_keys(tmp_path / "a/b/c", [], Layout()) == set(map(near_duplicate_key, texts))


def with_two_labels(rows):
    return [
        {"text": r["text"], "p": int(" the " in r["text"]), "q": int(r["label"] == "OFF")}
        for r in rows
    ]


@pytest.mark.parametrize("name", ["2.csv", "2.json"])
def test_suggestions_for_several_labels_read_back_into_a_project_of_columns(
    name, trained, tmp_path
):
    write(tmp_path / "1.csv", with_two_labels(sample_rows()[:50]))
    model = longtail.load(trained("linear", "sigmoid"))
    chosen, _ = suggest(model, tables(TEXTS), 20, set(), random_share=0)
    scores = model.predict_proba(chosen["text"].to_pylist())
    assert (
        (np.abs(scores - 0.5) < np.median(np.abs(model.predict_proba(TEXTS) - 0.5), 0)).any(1).all()
    )
    write_suggestions(chosen, tmp_path / name, model.description)
    if name.endswith("csv"):
        write(tmp_path / name, [row | {"OFF": 1} for row in read(tmp_path / name)])
    else:
        answer = {"annotations": [{"result": [{"value": {"choices": ["OFF"]}}]}]}
        tasks = json.loads((tmp_path / name).read_text(encoding="utf-8"))
        write_json(tmp_path / name, [task | answer for task in tasks])
    keys = {"label_column": ["p", "q"], "label_map": {"p": "the", "q": "OFF"}}
    gold, _ = load(path=str(tmp_path), join_labels="separate", **keys)
    new = gold.training.filter(gold.training["training_only"])
    assert set(new["text"].to_pylist()) == set(chosen["text"].to_pylist())
    np.testing.assert_equal(gold.truth(new), [[np.nan if name.endswith("csv") else 0, 1]] * 20)


def test_an_audit_of_several_labels_finds_and_corrects_single_answers(tmp_path):
    rows = with_two_labels(sample_rows()[:300])
    right = {row["text"]: [row["p"], row["q"]] for row in rows}
    for row in rows[::25]:
        row["q"] = 1 - row["q"]
    for row in rows[1::10]:
        row["p"] = ""
    (labels := tmp_path / "labels").mkdir()
    write(labels / "a.csv", rows)
    keys = {"label_column": ["p", "q"], "join_labels": "separate"}
    audit([labels], tmp_path / "out.csv", folds=3, **keys)
    found = read(tmp_path / "out.csv")
    doubted = [(row["text"].lstrip("'"), row["question"]) for row in found]
    caught = {(row["text"], "q") for row in rows[::25]}.intersection(doubted[:20])
    assert len(caught) >= 6
    assert not {(row["text"], "p") for row in rows[1::10]}.intersection(doubted)
    for row, doubt in zip(found, doubted, strict=True):
        row["label"] = row["suggested" if doubt in caught else "label"]
    write(labels / "checked.csv", found)
    gold, _ = load(path=str(labels), **keys)
    pairs = zip(gold.training["text"].to_pylist(), gold.truth(gold.training), strict=True)
    wrong = np.array([abs(truth - right[text]) for text, truth in pairs])
    assert np.nansum(wrong, axis=0).tolist() == [0, 12 - len(caught)]
