"""What a fingerprint of code sees, and what it overlooks."""

import sys

import pytest

from longtail.core.files import code_fingerprint
from longtail.core.source import imported_sources
from longtail.models import registry

FILES = {
    "__init__.py": "",
    "main.py": '"""Main."""\n\ndef run():\n    "Run."\n    from shop.parts import used\n',
    "parts/__init__.py": "",
    "parts/used.py": 'from .deep import RATE\n\nNAME = f"{RATE:.2f}", "tables/prices.tsv"\n',
    "parts/deep.py": "RATE = 1\nif RATE:\n    a = 1\nb = 2\n",
    "parts/tables/prices.tsv": "1",
    "parts/tables/other.tsv": "1",
    "parts/unused.py": "RATE = 1\n",
}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "shop" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "shop"
    del sys.modules["shop"]


@pytest.mark.parametrize(
    ("file", "old", "new", "counts"),
    [
        ("main.py", "Main.", "Another docstring.", False),
        ("main.py", '    "Run."\n', "    # a comment\n\n", False),
        ("parts/deep.py", "RATE = 1", "RATE = (\n    1\n)", False),
        ("parts/unused.py", "1", "2", False),
        ("parts/tables/other.tsv", "1", "2", False),
        ("parts/deep.py", "RATE = 1", "RATE = 2", True),
        ("parts/deep.py", "RATE = 1", "RATE = 1.0", True),
        ("parts/deep.py", "RATE = 1", "RATE = '1'", True),
        ("parts/deep.py", "b = 2", "    b = 2", True),
        ("parts/used.py", ".2f", ".3f", True),
        ("parts/__init__.py", "", "import os", True),
        ("parts/tables/prices.tsv", "1", "2", True),
    ],
)
def test_only_what_can_change_a_result_counts(file, old, new, counts, shop):
    before = code_fingerprint("shop.main")
    assert old in FILES[file]
    (shop / file).write_text(FILES[file].replace(old, new))
    assert (code_fingerprint("shop.main") != before) == counts


@pytest.mark.parametrize(("stage", "file"), [("report", "report.css")])
def test_the_packages_data_files_count_for_the_stages_that_read_them(stage, file):
    sources = imported_sources(f"stages.{stage}").values()
    assert file in {path.name for source in sources for path in source.data_files}


@pytest.mark.parametrize("arch", registry.names())
def test_no_architectures_training_depends_on_packaging_or_on_reading_a_model(arch):
    sources = imported_sources("stages.train", *registry.training_modules(arch))
    assert registry.module_name(arch) in sources
    others = ("packaging", "cards", "behaviour", "compatibility", "scoring.folder", "scoring.model")
    assert [name for name in sources if name.removeprefix("longtail.").startswith(others)] == []
