"""Warnings about the data's settings that are accepted but have no effect."""

import pytest

from longtail.core.params import Params
from longtail.datasets.downloads import FetchSettings
from longtail.datasets.hydration.settings import HydrateSettings
from longtail.datasets.settings import DataSettings, PoolSettings, SplitSettings
from longtail.text.vector_sources import EmbedSettings
from tests.building import ROOT

SHIPPED = Params(ROOT / "params.yaml")
SOURCES = SHIPPED.get("embed.sources", dict)
CUSTOM = {"data.name": "custom", "data.path": "a.csv"}
DATES = {"split.validation_from": "2024-01-01", "split.test_from": "2024-02-01"}


@pytest.fixture
def warnings(tmp_path, monkeypatch):
    monkeypatch.setenv("DVC_ROOT", str(tmp_path))
    for name in ("a.csv", "a.xlsx", "a.parquet", "a_text.txt", "a_labels.txt"):
        (tmp_path / name).touch()

    def warnings(changes, used_sources=()):
        def get(block, kind):
            prefix = f"{block}."
            own = {k.removeprefix(prefix): v for k, v in changes.items() if k.startswith(prefix)}
            return SHIPPED.validate(block, SHIPPED.get(block, dict) | own, kind)

        data, split = get("data", DataSettings), get("split", SplitSettings)
        pool, transfer = get("pool", PoolSettings), get("behaviour", dict)["transfer"]
        return [
            *data.unused(split.by_date),
            *get("fetch", FetchSettings).unused(),
            *get("hydrate", HydrateSettings).unused(data, pool, transfer),
            *split.unused(data),
            *pool.unused(data.name),
            *get("embed", EmbedSettings).unused(used_sources),
        ]

    return warnings


@pytest.mark.parametrize(
    "changes",
    [
        *({"data.name": name} for name in ("olid", "wz", "sample")),
        {"pool.name": "none"},
        CUSTOM | DATES,
        CUSTOM | {"data.path": "absent.csv", "data.sheet": "x"},
    ],
)
def test_the_shipped_values_and_wrong_paths_give_no_warning(changes, warnings):
    assert warnings(changes) == []


@pytest.mark.parametrize(
    ("key", "value", "ignored_with", "used_with"),
    [
        ("data.keep_both", True, {}, {"data.name": "wz_pj"}),
        ("data.keep_both", True, CUSTOM, {"data.label_map": {"off": "both"}}),
        (
            "data.keep_both",
            True,
            {"data.name": "wz_pj", "data.label_map": {"Both": "racism"}},
            {"data.name": "wz_pj", "data.label_map": {"sexism": "racism"}},
        ),
        ("data.text_column", "x", {}, CUSTOM),
        ("data.id_column", "x", {}, {"data.name": "sample", "data.test_path": "a.csv"}),
        ("data.label_column", "x", CUSTOM | {"data.path": "a_text.txt"}, CUSTOM),
        ("data.author_column", "x", {"data.name": "sample", "data.test_path": "a.csv"}, CUSTOM),
        ("data.date_column", "x", CUSTOM, CUSTOM | DATES),
        ("data.format", "csv", {}, CUSTOM),
        ("data.encoding", "cp1252", CUSTOM | {"data.path": "a.parquet"}, CUSTOM),
        ("data.sheet", "x", CUSTOM, CUSTOM | {"data.test_path": "a.xlsx"}),
        ("data.sheet", "x", CUSTOM, CUSTOM | {"data.format": "excel"}),
        ("hydrate.archives", ["a.csv"], {}, {"data.name": "wz"}),
        ("hydrate.archives", ["a.csv"], {}, {"behaviour.transfer": {"wz": ["racism"]}}),
        ("hydrate.max_posts", 9, {}, {"pool.path": "a.csv"}),
        ("hydrate.min_coverage", 0.9, {"pool.path": "a.csv"}, CUSTOM),
        ("hydrate.field_names", "post", CUSTOM, CUSTOM | {"hydrate.max_posts": 9}),
        ("split.seed", 1, CUSTOM | DATES, CUSTOM | {"split.test_from": "2024-01-01"}),
        ("split.validation", 0.2, CUSTOM | DATES, {}),
        ("split.test", 0.2, {}, {"split.draw_test": True}),
        ("split.test", 0.2, CUSTOM | DATES, CUSTOM),
        ("split.draw_test", True, {"data.name": "davidson"}, {}),
        ("split.day_first", False, CUSTOM, CUSTOM | DATES),
        ("split.day_first", True, {"data.name": "wz"} | DATES, CUSTOM | DATES),
        ("pool.path", "a.csv", {"pool.name": "none"}, {}),
        ("pool.limit", 9, {"pool.name": "none"}, {}),
        ("pool.shard_size", 9, {"pool.name": "none"}, {}),
        ("pool.text_column", "x", {}, {"pool.path": "a.csv"}),
        ("pool.sheet", "x", {"pool.path": "a.csv"}, {"pool.path": "a.xlsx"}),
        ("pool.encoding", "cp1252", {"pool.path": "a.xlsx"}, {"pool.path": "a.csv"}),
    ],
)
def test_a_setting_is_named_only_where_it_is_ignored(key, value, ignored_with, used_with, warnings):
    (warning,) = warnings(ignored_with | {key: value})
    assert warning.startswith(f"{key} has no effect, because ")
    assert warnings(used_with | {key: value}) == []


@pytest.mark.parametrize(
    ("changes", "named", "source"),
    [
        ({"embed.common_words": 9}, "embed.common_words", "word2vec"),
        (
            {"embed.sources": SOURCES | {"word2vec": SOURCES["word2vec"] | {"width": 9}}},
            "embed.sources.word2vec",
            "word2vec",
        ),
        (
            {"embed.sources": {"file": {"kind": "file", "path": "a.csv"}}},
            "embed.sources.file",
            "file",
        ),
        ({"embed.sources": {"mine": SOURCES["download"]}}, "embed.sources.mine", "mine"),
    ],
)
def test_vectors_that_no_model_reads(changes, named, source, warnings):
    (warning,) = warnings(changes)
    assert warning.startswith(f"{named} has no effect, because ")
    assert warnings(changes, [source]) == []


def test_a_mirror_that_is_missing_or_replaced(warnings, monkeypatch):
    (warning,) = warnings({"fetch.mirrors": [".", "absent"]})
    assert warning == "absent in fetch.mirrors has no effect, because it is not a folder."
    monkeypatch.setenv("LONGTAIL_MIRROR", "other")
    (warning,) = warnings({"fetch.mirrors": ["."]})
    assert "LONGTAIL_MIRROR" in warning
    assert warnings({}) == []
