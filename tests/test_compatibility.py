"""Programs and model folders of earlier releases keep working."""

import inspect
import json
import shutil
from functools import reduce
from importlib import import_module

import numpy as np
import pytest

import longtail
from longtail.compatibility.added_settings import EARLIER_VALUES
from longtail.compatibility.importing import new_place
from longtail.compatibility.moved_names import MOVED
from longtail.corpora.splits import Splits
from longtail.scoring import linear
from longtail.training.fit import fit_model
from tests.building import INSULT, PRAISE, ROOT, prepare

RELEASED = [
    line.split()
    for path in sorted(ROOT.glob("tests/released/names-*.txt"))
    for line in path.read_text().splitlines()
]
# Neither the release's docs nor its stage scripts use these. Each says what has become of it.
EXCEPTIONS = dict(
    line.split(" ", 1) for line in (ROOT / "tests/released/exceptions.txt").read_text().splitlines()
)


def arguments_of(function):
    if isinstance(function, property) or not callable(function):
        return [], []
    found = inspect.signature(function).parameters.values()
    found = [argument for argument in found if argument.name not in ("self", "cls")]
    return [a.name for a in found if a.kind == a.POSITIONAL_OR_KEYWORD], found


def is_exception(module, entry):
    name = entry.partition("(")[0]
    return bool({module, f"{module}:{name}", f"{module}:{name.split('.')[0]}"} & EXCEPTIONS.keys())


def fault_in(module, entry):
    name, is_function, listed = entry.removesuffix(")").partition("(")
    try:
        value = reduce(getattr, name.split("."), import_module(module))
    except (ImportError, AttributeError):
        return "is missing"
    if not is_function:
        return None
    positional, today = arguments_of(value)
    then = [argument for argument in listed.split(",") if argument]
    in_order = [argument for argument in then if not argument.endswith("=")]
    names = {argument.removesuffix("=") for argument in then}
    required = {
        a.name
        for a in today
        if a.default is a.empty and a.kind not in (a.VAR_POSITIONAL, a.VAR_KEYWORD)
    }
    if positional[: len(in_order)] != in_order or not required <= names <= {a.name for a in today}:
        return f"now takes {', '.join(map(str, today))}"
    return None


@pytest.mark.slow
def test_every_released_name_imports_from_its_old_place_and_takes_its_arguments():
    assert len(RELEASED) > 150
    faults = [
        f"{module}:{entry} {fault}"
        for module, *entries in RELEASED
        for entry in entries
        if not is_exception(module, entry) and (fault := fault_in(module, entry))
    ]
    assert not faults, "\n".join(faults)


def test_each_moved_name_is_the_object_at_its_new_place():
    for old, new in MOVED.items():
        (module, _, name), (new_module, _, new_name) = old.partition(":"), new.partition(":")
        before, after = import_module(f"longtail.{module}"), import_module(f"longtail.{new_module}")
        assert after.__spec__.origin, f"{new} is not today's place"
        if name:
            assert getattr(before, name) is vars(after)[new_name]


def test_a_name_that_never_existed_is_still_an_error():
    assert new_place("longtail.runtime.outputs", "whole_nothing") is None
    with pytest.raises(ImportError):
        from longtail.runtime.outputs import whole_nothing  # noqa: F401
    with pytest.raises(ImportError):
        from longtail.corpora.twins import nothing  # noqa: F401
    with pytest.raises(ImportError):
        import longtail.corpora.triplets  # noqa: F401


def test_the_released_way_to_fit_and_save_a_model_works(quick, trained, tmp_path):
    from longtail.training.saving import save_model

    recipe = prepare(tmp_path, quick | {"model.arch": "linear"})
    splits = Splits.load(tmp_path / "data/normalised")
    fitted = fit_model(recipe, splits, {}, [], tmp_path)
    save_model(tmp_path / "model", recipe, splits, None, None, *fitted)
    folders = tmp_path / "model", trained("linear")
    np.testing.assert_array_equal(*(longtail.load(f).predict_proba([INSULT]) for f in folders))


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
