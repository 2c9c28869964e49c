"""What the fingerprint that guards resumable work sees, and what it overlooks."""

import pytest

from longtail.core import files
from longtail.training.fit import work_folder
from tests.building import prepare


@pytest.mark.parametrize(
    ("edited", "counts"),
    [
        ("training/fit.py", True),
        ("training/parts/table.tsv", True),
        ("training/__pycache__/fit.pyc", False),
        ("server/app.py", False),
    ],
)
def test_only_the_sources_of_the_named_packages_count(edited, counts, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "__file__", str(tmp_path / "core/files.py"))
    for name in ("training/fit.py", edited):
        files.write_text(tmp_path / name, "1")
    before = files.library_fingerprint("training")
    files.write_text(tmp_path / edited, "2")
    assert (files.library_fingerprint("training") != before) == counts


def test_changed_training_code_resumes_no_earlier_checkpoint(quick, tmp_path, monkeypatch):
    recipe = prepare(tmp_path, quick | {"model.arch": "cnn"})
    monkeypatch.setattr(files, "__file__", str(tmp_path / "core/files.py"))
    for package in ("core", "text", "models"):
        (tmp_path / package).mkdir(exist_ok=True)
    folders = []
    for code in ("1", "1", "2"):
        files.write_text(tmp_path / "training/module.py", code)
        with work_folder(recipe) as folder:
            folders.append(folder)
    assert folders[0] == folders[1] != folders[2]
