"""A model folder opens when it has fewer settings than today, and not when it has more."""

import json
import shutil

import numpy as np
import pytest

import longtail
from longtail.models import linear
from longtail.models.folder import EARLIER_VALUES
from tests.building import INSULT, PRAISE


def test_a_stored_model_gets_the_earlier_value_of_a_setting_added_since(trained, monkeypatch):
    folder = trained("linear")
    before = longtail.load(folder).predict_proba([INSULT, PRAISE])

    class WithNewSetting(linear.ModelSettings):
        stemming: bool

    monkeypatch.setattr(linear, "ModelSettings", WithNewSetting)
    with pytest.raises(longtail.LongtailError, match="damaged"):
        longtail.load(folder)
    monkeypatch.setitem(EARLIER_VALUES, "model.linear.stemming", False)
    monkeypatch.setitem(EARLIER_VALUES, "model.linear.c", 99.0)
    monkeypatch.setitem(EARLIER_VALUES, "model.svm.kernel", "rbf")
    model = longtail.load(folder)
    settings = model.description.model_settings()
    assert (settings.stemming, settings.c) == (False, 1.0)
    np.testing.assert_array_equal(model.predict_proba([INSULT, PRAISE]), before)


def test_a_model_with_a_setting_from_a_later_release_says_to_upgrade(trained, tmp_path):
    folder = shutil.copytree(trained("linear"), tmp_path / "model")
    stored = json.loads((folder / "longtail.json").read_text())
    stored["settings"]["stemming"] = True
    (folder / "longtail.json").write_text(json.dumps(stored))
    with pytest.raises(longtail.LongtailError, match=r"stemming.*upgrade longtail"):
        longtail.load(folder)
