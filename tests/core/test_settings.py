import pytest

from longtail.checks import unused_settings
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
        (
            {"student.settings": {"epochs": 3}, "student.epochs": 2},
            "student.settings.epochs is 3 and student.epochs is 2",
        ),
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
def test_a_cpu_gets_bf16_only_with_the_instructions(instructions, precision, monkeypatch):
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: instructions)
    monkeypatch.setattr("torch.cpu._is_amx_tile_supported", lambda: False)
    assert hardware.choose("cpu", "auto") == ("cpu", precision)


@pytest.mark.parametrize(
    ("changes", "teacher", "student"),
    [
        ({}, (2, 1e-4), (1, 1e-4)),
        ({"student.settings": {"epochs": 5}}, (2, 1e-4), (5, 1e-4)),
        ({"student.settings": {"student_epochs": 5}}, (2, 1e-4), (5, 1e-4)),
        ({"train.epochs": 3, "train.learning_rate": 0.3}, (3, 0.3), (3, 0.3)),
        ({"train.epochs": 3, "student.settings": {"epochs": 5}}, (3, 1e-4), (5, 1e-4)),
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


@pytest.mark.parametrize(
    ("changes", "keys"),
    [
        ({}, []),
        (
            {"model.arch": "svm", "model.svm.class_weights": "none", "pool.name": "none"}
            | {"behaviour.dialect": False, "behaviour.evasion": False, "behaviour.transfer": {}},
            [],
        ),
        ({"model.arch": "linear", "train.keep": "last"}, ["train.keep"]),
        (
            {"model.arch": "linear", "student.arch": "cnn", "train.epochs": 3, "student.epochs": 2},
            ["train.epochs"],
        ),
        ({"pool.name": "none", "student.labels": "hard"}, ["student.labels"]),
        ({"pool.name": "none", "pseudo_label.engine": "cascade"}, ["pseudo_label.engine"]),
        ({"pseudo_label.agreement": 0.9}, ["pseudo_label.agreement"]),
        ({"pseudo_label.agreement": 0.9, "pseudo_label.engine": "int8"}, []),
        ({"behaviour.dialect": False, "behaviour.dialect_tweets": 9}, ["behaviour.dialect_tweets"]),
        ({"model.arch": "linear", "train.epochs": 3}, ["train.epochs"]),
        ({"model.arch": "linear", "student.arch": "cnn", "train.epochs": 3}, []),
        ({"data.sheet": "May", "embed.common_words": 5}, ["data.sheet", "embed.common_words"]),
        ({"student.arch": "linear", "student.epochs": 3}, ["student.epochs"]),
        ({"pool.name": "none", "student.arch": "cnn"}, ["student.arch"]),
        ({"model.arch": "svm", "train.class_weights": "none"}, ["train.class_weights"]),
    ],
)
def test_a_setting_that_no_model_reads_is_named(changes, keys, tmp_path):
    params = write_params(tmp_path, changes)
    assert [line.split()[0] for line in unused_settings(params, read_recipes(params))] == keys


def test_configure_warns_of_it_and_goes_on(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(log, "propagate", True)
    configure.main(write_params(tmp_path, {"model.arch": "svm", "train.epochs": 3}), tmp_path)
    assert "train.epochs has no effect" in caplog.text
    assert (tmp_path / "data/recipes/training/teacher.json").exists()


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
    configure.write_inputs_and_recipes(write_params(tmp_path, changes), tmp_path)
    assert str((tmp_path / "data/inputs" / link).readlink()) == "../../mine"
