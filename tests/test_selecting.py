"""`suggest` and `audit`, and the way back from their files into training."""

import csv
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pytest

import longtail
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.corpora.splitting import draw_split
from longtail.selecting.suggesting import suggest
from tests.building import ROOT, assert_one_line_error, command, sample_rows
from tests.test_own_labels import SPLIT, load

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
