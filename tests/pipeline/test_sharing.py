"""Work that a run does only once."""

import pytest

from longtail.core.errors import LongtailError
from longtail.core.files import files_fingerprint
from longtail.training.recipe import read_recipes
from stages import baseline, package, train
from tests.building import prepare, sample_splits, write_params

LINEAR = {"model.arch": "linear", "train.calibrate": False}


@pytest.fixture
def run(tmp_path, cache_home):
    """A folder in which the baseline is trained and packaged."""
    prepare(tmp_path, LINEAR)
    sample_splits("light").save(tmp_path / "data/splits")
    (tmp_path / "data/traffic.json").write_text("[]")
    params = write_params(tmp_path, LINEAR)
    baseline.main(params, tmp_path)
    package.main(params, tmp_path, "baseline")
    return tmp_path


def teacher(run, changes):
    params = write_params(run, LINEAR | changes)
    train.main(params, run)
    package.main(params, run, "teacher")
    return [files_fingerprint(run / name / "teacher") for name in ("data/weights", "models")]


def test_a_copy_of_the_baseline_is_the_teacher_that_training_gives(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(train, "train_weights", pytest.fail)
        patch.delattr("longtail.packaging.package_model")
        copied = teacher(run, {})
    for name in ("data/weights", "models"):
        (run / name / "baseline/model.safetensors").write_text("damaged")
    assert teacher(run, {}) == copied


def test_a_baseline_with_other_settings_is_not_copied(run):
    weights, model = teacher(run, {})
    assert teacher(run, {"model.linear.c": 0.01})[0] != weights
    other_weights, other_model = teacher(run, {"train.calibrate": True})
    assert (other_weights, other_model != model) == (weights, True)


def test_an_unused_block_is_checked_again_when_it_changes(tmp_path, cache_home):
    read_recipes(write_params(tmp_path, LINEAR))
    for _ in range(2):
        with pytest.raises(LongtailError, match=r"model\.cnn\.epochs"):
            read_recipes(write_params(tmp_path, LINEAR | {"model.cnn.epochs": 0}))
