"""What training takes over from an earlier model, and what it leaves as it was in the caller."""

import shutil
from collections import Counter
from dataclasses import replace

import pytest
import torch

import longtail
from longtail.datasets.split import unseen_tests
from longtail.text import duplicates
from longtail.text.duplicates import near_duplicate_key
from stages.split import fairly_tested
from tests.building import sample_rows, sample_splits

pytestmark = pytest.mark.slow
TEXTS, LABELS = ([row[key] for row in sample_rows()] for key in ("text", "label"))


def test_fit_leaves_the_callers_torch_as_it_was(checkpoint):
    torch.manual_seed(7)
    wanted = torch.rand(3)
    torch.manual_seed(7)
    longtail.fit(TEXTS[:100], LABELS[:100], checkpoint=checkpoint, epochs=1)
    assert torch.equal(torch.rand(3), wanted)
    assert not torch.are_deterministic_algorithms_enabled()
    assert torch.utils.deterministic.fill_uninitialized_memory


def test_a_model_remembers_what_its_starting_model_saw(trained, tmp_path):
    old = shutil.copytree(trained("bert"), tmp_path / "old")
    duplicates.save_hashes(old / duplicates.POOL, ["from the pool"])
    model = longtail.fit(TEXTS[500:], LABELS[500:], start_from=old, epochs=1)
    gold, pool = (
        set(duplicates.read_hashes(model.folder / name))
        for name in (duplicates.GOLD, duplicates.POOL)
    )
    assert gold == set(map(near_duplicate_key, TEXTS))
    assert pool == {near_duplicate_key("from the pool")}


def test_a_network_that_begins_from_a_folder_takes_the_projects_dropout(trained):
    model = longtail.fit(
        TEXTS[:200], LABELS[:200], start_from=trained("cnn"), epochs=1, dropout=0.4
    )
    assert {layer.dropout for layer in model.scorer.net.modules() if hasattr(layer, "dropout")} == {
        0.4
    }


def test_posts_that_the_starting_model_saw_leave_the_test_set(tmp_path):
    duplicates.save_hashes(tmp_path / duplicates.GOLD, TEXTS[:530])
    metrics = {"dropped": {}, "test": {"sample": {"NOT": 0, "OFF": 0}}}
    splits = fairly_tested(sample_splits("light"), tmp_path, metrics)
    assert splits.tests["sample"]["text"].to_pylist() == TEXTS[530:]
    assert metrics["dropped"] == {"seen_by_starting_model": 10}
    assert metrics["test"]["sample"] == Counter(LABELS[530:])


def test_an_official_test_set_that_the_starting_model_saw_is_refused(tmp_path):
    splits = sample_splits("light")
    duplicates.save_hashes(tmp_path / duplicates.GOLD, TEXTS[:530])
    with pytest.raises(longtail.LongtailError, match="10 of the 80 posts in the test set olid"):
        unseen_tests(replace(splits, tests={"olid": splits.tests["sample"]}), tmp_path)


@pytest.mark.parametrize("cut", [1, 2, 3])
def test_a_truncated_list_of_seen_posts_is_named(cut, tmp_path):
    path = tmp_path / duplicates.GOLD
    duplicates.save_hashes(path, ["one", "two"])
    path.write_bytes(path.read_bytes()[:-cut])
    with pytest.raises(longtail.LongtailError, match=r"gold_twins\.txt is damaged at line 2"):
        list(duplicates.read_hashes(path))
