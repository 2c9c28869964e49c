"""A model folder that is damaged, unreadable or at odds with itself is refused in one line."""

import hashlib
import json
import os
import shutil

import numpy as np
import pytest

import longtail
from longtail.models.folder import scoring_fingerprint
from tests.building import INSULT

NOBODY = 65534
NETWORKS = [pytest.param(arch, marks=pytest.mark.slow) for arch in ("cnn", "bert")]


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained("linear"), tmp_path / "model")


def edit(folder, **changes):
    """Change keys of the description, and remove those given as None."""
    content = json.loads((folder / "longtail.json").read_text()) | changes
    kept = {key: value for key, value in content.items() if changes.get(key, "") is not None}
    (folder / "longtail.json").write_text(json.dumps(kept))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"thresholds": [1.0]}, "2 classes, but the length of thresholds is 1"),
        ({"thresholds": [1.0, 0]}, "thresholds.1: Input should be greater than 0"),
        ({"classes": ["NOT", "OFF", "more"]}, "3 classes, but the length of thresholds is 2"),
        ({"classes": ["OFF", "OFF"]}, "different names"),
        ({"calibration": {"scale": 1, "offsets": [0, 0, 0]}}, "length of offsets is 3"),
        ({"calibration": {"scale": 1, "offsets": [0, float("nan")]}}, "finite"),
        ({"hate_classes": ["hate"]}, "hate_classes"),
        ({"hate_classes": []}, "hate_classes"),
        ({"format_version": "2"}, "format_version"),
    ],
)
def test_a_description_at_odds_with_itself_is_refused(changes, cause, folder):
    edit(folder, **changes)
    with pytest.raises(longtail.LongtailError, match=rf"longtail\.json is damaged \(.*{cause}"):
        longtail.load(folder)


@pytest.mark.parametrize("arch", ["linear", *NETWORKS])
def test_more_classes_than_the_weights_have_are_refused(arch, trained, tmp_path):
    folder = shutil.copytree(trained(arch), tmp_path / "model")
    edit(folder, classes=["NOT", "OFF", "more"], thresholds=[1, 1, 1])
    with pytest.raises(longtail.LongtailError, match=r"damaged \(.*weights"):
        longtail.load(folder)


def test_the_checksums_cover_what_scoring_reads_and_no_notes(folder):
    assert json.loads((folder / "longtail.json").read_text())["checksums"] == {
        name: hashlib.sha256((folder / name).read_bytes()).hexdigest()
        for name in ("model.safetensors", "ngrams.json")
    }


@pytest.mark.parametrize("arch", ["linear", *NETWORKS])
def test_weights_whose_second_half_is_zeros_are_refused(arch, trained, tmp_path):
    weights = shutil.copytree(trained(arch), tmp_path / "model") / "model.safetensors"
    content = weights.read_bytes()
    weights.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    with pytest.raises(longtail.LongtailError, match=r"model\.safetensors is damaged"):
        longtail.load(weights.parent)
    weights.unlink()
    with pytest.raises(longtail.LongtailError, match=r"model\.safetensors is missing"):
        longtail.load(weights.parent)


def test_without_checksums_a_model_has_the_same_scores_and_fingerprint(folder, trained):
    edit(folder, checksums=None)
    both = folder, trained("linear")
    np.testing.assert_array_equal(*(longtail.load(each).predict_proba([INSULT]) for each in both))
    assert scoring_fingerprint(folder) == scoring_fingerprint(trained("linear"))


@pytest.mark.parametrize("name", ["model.safetensors", "longtail.json", "."])
def test_an_unreadable_file_is_not_called_damaged(name, folder, monkeypatch):
    edit(folder, checksums=None)
    monkeypatch.chdir(folder.parent)
    for path in (folder.parent, folder, *folder.iterdir()):
        path.chmod(0o755)
    (folder / name).chmod(0)
    user = os.geteuid()
    os.seteuid(user or NOBODY)  # root can read anything
    try:
        with pytest.raises(longtail.LongtailError, match=r"is unreadable \(Permission.*chmod"):
            longtail.load("model")
    finally:
        os.seteuid(user)
        (folder / name).chmod(0o755)
