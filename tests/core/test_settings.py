import pytest

from longtail.checks import ignored_settings
from longtail.core import hardware
from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.datasets.settings import PoolSettings
from longtail.training.recipe import read_recipes
from stages import configure
from tests.building import write_params


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.arch": "cnn_gur"}, "model.arch: got 'cnn_gur'; choose one of bert, .*cnn_gru"),
        ({"student.arch": "gpt"}, "student.arch: got 'gpt'"),
        ({"data.name": "OLID2"}, "data.name: got 'OLID2'; choose one of olid, "),
        ({"sead": 1}, "sead is not a setting; the keys there are seed, "),
        ({"model.brt": {}}, "model.brt is not a setting"),
        ({"model.cnn_gru.filter": 3}, "model.cnn_gru.filter is not a setting.*filters"),
        ({"model.bert.epochs": 0}, "model.bert.epochs: got 0; input should be greater than 0"),
        ({"student.labels": "fuzzy"}, "student.labels: got 'fuzzy'.*'hard' or 'soft'"),
        ({"student.settings": {"filters": 3}}, "student.settings.filters is not a setting"),
        ({"student.settings": {"epochs": 3}}, "student.settings: take epochs out.*student.epochs"),
        ({"student.settings": {"student_epochs": 3}}, "set student.epochs instead"),
        ({"pool.limit": "lots"}, "pool.limit: got 'lots'.*integer.*'auto'"),
        ({"data.name": "custom"}, "needs data.path"),
        ({"data.path": "mine.csv"}, "set data.name to custom"),
        ({"data.hate_classes": [False]}, "YAML reads true and false as booleans"),
        ({"hydrate.max_posts": -1}, "hydrate.max_posts: got -1"),
        ({"pool.name": "custom"}, "needs pool.path"),
        ({"pool.name": "public", "pool.path": "a.csv"}, "would ignore pool.path"),
        ({"pool.path": "absent.csv"}, "absent.csv does not exist"),
        (
            {
                "data.name": "custom",
                "data.path": ".",
                "data.test_path": ".",
                "split.draw_test": True,
            },
            "would replace data.test_path",
        ),
        ({"split.test": 0.95}, "add up to less than 1"),
        ({"train.device": "cuda:99"}, "cuda:99 was asked for"),
        ({"predict.device": "cpu", "predict.precision": "fp16"}, "fp16 needs a CUDA device"),
        ({"model.arch": "cnn_gru", "model.cnn_gru.vectors": "x"}, "vectors: got 'x'.*word2vec"),
        ({"model.arch": "cnn_gru", "model.cnn_gru.vectors": "file"}, "file.path is empty"),
        ({"embed.sources.word2vec.kind": "glove"}, "kind: got 'glove'"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(changes, message, tmp_path):
    with pytest.raises(LongtailError, match=message):
        configure.main(write_params(tmp_path, changes), tmp_path / "out")
    assert not [path for path in (tmp_path / "out").rglob("*") if path.name != "data"]


def test_the_exponent_that_dvc_writes_is_a_number(tmp_path):
    recipes = read_recipes(write_params(tmp_path, {"model.bert.learning_rate": "1e-05"}))
    assert recipes["teacher"].settings["learning_rate"] == 1e-5


@pytest.mark.parametrize(
    ("changes", "touched"),
    [
        ({"model.cnn_gru.filters": 7}, set()),
        ({"model.linear.c": 7}, {"baseline"}),
        ({"model.bert.epochs": 7}, {"teacher"}),
        ({"model.bert.student_epochs": 7}, {"student"}),
        ({"student.settings": {"checkpoint": "small@" + 40 * "a"}}, {"student"}),
        ({"student.gold_share": 0.7}, {"student"}),
        ({"student.arch": "cnn_gru"}, {"student"}),
        ({"train.epochs": 7}, {"teacher", "student"}),
        ({"train.patience": 7}, {"teacher", "student"}),
    ],
)
def test_a_setting_changes_only_the_recipes_that_use_it(changes, touched, tmp_path):
    before, after = (read_recipes(write_params(tmp_path, c)) for c in ({}, changes))
    assert {role for role in before if before[role] != after[role]} == touched


@pytest.mark.parametrize(
    ("changes", "data", "expected"),
    [
        ({}, "olid", ("public", 20_000)),
        ({"pool.limit": None}, "olid", ("public", None)),
        ({}, "sample", ("sample", None)),
        ({"pool.path": "mine.csv"}, "olid", ("custom", None)),
        ({"pool.path": "mine.csv", "pool.limit": 9}, "olid", ("custom", 9)),
    ],
)
def test_only_the_public_pool_is_cut_unasked(changes, data, expected, tmp_path):
    pool = write_params(tmp_path, changes).get("pool", PoolSettings).resolved(data)
    assert (pool.name, pool.limit) == expected


@pytest.mark.parametrize(("instructions", "precision"), [(True, "bf16"), (False, "fp32")])
def test_a_cpu_gets_bf16_only_with_the_instructions(instructions, precision, tmp_path, monkeypatch):
    (tmp_path / "cpuinfo").write_text("flags\t: avx2 avx512f" + " avx512_bf16" * instructions)
    monkeypatch.setattr(hardware, "_CPU_FACTS", tmp_path / "cpuinfo")
    assert hardware.choose("cpu", "auto") == ("cpu", precision)


@pytest.mark.parametrize(
    ("changes", "teacher", "student"),
    [
        ({}, (2, 1e-4), (1, 1e-4)),
        ({"student.epochs": 5}, (2, 1e-4), (5, 1e-4)),
        ({"model.bert.student_epochs": 5}, (2, 1e-4), (5, 1e-4)),
        ({"train.epochs": 3, "train.learning_rate": 0.3}, (3, 0.3), (3, 0.3)),
        ({"train.epochs": 3, "student.epochs": 5}, (3, 1e-4), (5, 1e-4)),
        (
            {"train.learning_rate": 0.3, "student.settings": {"learning_rate": 0.5}},
            (2, 0.3),
            (1, 0.5),
        ),
    ],
)
def test_the_most_specific_setting_wins(changes, teacher, student, tmp_path):
    recipes = read_recipes(write_params(tmp_path, changes))
    for role, expected in {"teacher": teacher, "student": student}.items():
        assert (
            recipes[role].settings["epochs"],
            recipes[role].settings["learning_rate"],
        ) == expected


OWN_SOURCE = {"data.sources.mine": {"path": "a.csv", "allows": {"a": "hate", "b": "neither"}}}
DATED = {"data.name": "custom", "data.path": "a.csv", "data.date_column": "day"}


@pytest.mark.parametrize(
    ("changes", "keys"),
    [
        ({}, []),
        (OWN_SOURCE | {"data.name": "combined"}, []),
        (OWN_SOURCE, ["data.sources.mine"]),
        ({"data.label_map": {"OFF": "bad"}}, []),
        ({"data.label_map": {"OFF": "bad"}, "data.name": "combined"}, ["data.label_map"]),
        ({"data.hate_classes": ["offensive"], "data.name": "combined"}, ["data.hate_classes"]),
        ({"train.flag_rate": 0.05}, ["train.flag_rate"]),
        ({"train.flag_rate": 0.05, "train.threshold": "flag_rate"}, []),
        (DATED, ["data.date_column"]),
        (DATED | {"split.test_from": "2024-01-01"}, []),
    ],
)
def test_an_ignored_setting_that_would_change_the_result_is_named(changes, keys, tmp_path):
    assert [line.split()[0] for line in ignored_settings(write_params(tmp_path, changes))] == keys


def test_configure_warns_of_it_and_goes_on(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(log, "propagate", True)
    configure.main(write_params(tmp_path, OWN_SOURCE), tmp_path)
    assert "data.sources.mine has no effect" in caplog.text
    assert (tmp_path / "data/inputs/checked").exists()


@pytest.mark.parametrize(
    ("link", "changes"),
    [
        ("teacher", {"model.bert.checkpoint": "mine"}),
        ("student", {"student.settings": {"checkpoint": "mine"}}),
        ("engine", {"pseudo_label.engine": "cascade", "pseudo_label.small_encoder": "mine"}),
        ("archives", {"hydrate.archives": ["mine"], "behaviour.transfer": {"wz": ["racism"]}}),
    ],
)
def test_each_folder_that_a_setting_names_is_watched(link, changes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    configure.main(write_params(tmp_path, changes), tmp_path)
    assert str((tmp_path / "data/inputs" / link).readlink()) == "../../mine"
