"""The shape of the pipelines, and the direction of imports."""

import ast
import graphlib
from copy import deepcopy

import pytest
import yaml

from longtail.core.errors import LongtailError
from longtail.training.recipe import role_recipe, vector_request
from tests.building import ROOT, write_params
from tests.imports import code_imported_by, imports_of, modules_in, reached_from

STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
LAYERS = {"core": 0, "text": 1, "datasets": 2, "models": 2, "training": 3, "evaluation": 3}
LAYERS |= {"labeller": 4, "server": 4, "reports": 4}


def test_the_pipeline_stays_short():
    assert len((ROOT / "dvc.yaml").read_text().splitlines()) <= 300


@pytest.mark.parametrize("name", [name for name in STAGES if name != "configure"])
def test_a_stage_depends_on_all_the_code_that_it_imports(name):
    deps = [ROOT / dep for dep in STAGES[name]["deps"]]
    files = code_imported_by(STAGES[name]["cmd"].split()[2])
    assert len(files) > 2
    assert [file for file in sorted(files) if not any(map(file.is_relative_to, deps))] == []


def other_values(block, prefix=""):
    """Each key under `block`, with values to try in place of its own."""
    words = ["none", "last", "truncate", "split", "hard", "cpu", "fp32", "light", "hate_f1", "es"]
    for key, value in block.items():
        if isinstance(value, dict) and value:
            yield from other_values(value, f"{prefix}{key}.")
        elif isinstance(value, bool):
            yield prefix + key, [not value]
        else:
            yield prefix + key, [3, 0.25, *words, "cnn", "combined", "word2vec", {"dropout": 0.3}]


def what_stages_read(params):
    recipes = {role: role_recipe(params, role) for role in ("baseline", "teacher", "student")}
    # A seed reaches packaging only through the weights.
    packaged = {f"package_{role}": r.model_dump(exclude={"seed"}) for role, r in recipes.items()}
    return packaged | {
        "package_seeds": packaged["package_teacher"],
        "baseline": recipes["baseline"].for_training(),
        "train": recipes["teacher"].for_training(),
        "reseed": recipes["teacher"].for_training(),
        "retrain": recipes["student"].for_training(),
        "embed": [vector_request(params, recipes[role]) for role in ("teacher", "student")],
    }


@pytest.mark.slow
def test_a_stage_lists_every_setting_that_can_change_its_recipe(tmp_path):
    base = {"model.arch": "cnn_gru", "train.threshold": "precision_at_prevalence"}
    params = write_params(tmp_path, base | {"student.arch": "cnn"})
    before, values, felt = what_stages_read(params), yaml.safe_load(params.path.read_text()), set()
    values["model"] = {key: values["model"][key] for key in ("arch", "cnn", "cnn_gru", "linear")}
    for key, candidates in other_values(values):
        for value in candidates:
            changed = deepcopy(params)
            changed.set(key, value)
            try:
                after = what_stages_read(changed)
            except LongtailError:
                continue
            if not (stages := [stage for stage in before if before[stage] != after[stage]]):
                continue
            felt.add(key)
            for stage in stages:
                listed = [n.replace("${model.arch}", "cnn_gru") for n in STAGES[stage]["params"]]
                listed += ["model.cnn"] * ("data/inputs/student.json" in STAGES[stage]["deps"])
                assert any(f"{key}.".startswith(f"{name}.") for name in listed), (stage, key)
            break
    assert felt >= {"seed", "model.linear.c", "train.keep", "evaluate.prevalence", "data.name"}


@pytest.mark.parametrize(
    ("package", "banned"),
    [
        ("datasets", {"torch", "transformers"}),
        ("models", {"pytorch_lightning", "dvc", "longtail.training", "matplotlib"}),
        ("server", {"pytorch_lightning", "dvc", "longtail.training", "matplotlib"}),
        ("labeller", {"dvc", "matplotlib"}),
        ("", {"stages", "dvc"}),
    ],
)
def test_imports_run_one_way(package, banned):
    modules = reached_from(*modules_in(f"longtail.{package}".rstrip(".")))
    assert modules
    for module in modules:
        for name in imports_of(module):
            assert not any(f"{name}.".startswith(f"{other}.") for other in banned), module


@pytest.mark.parametrize("package", LAYERS)
def test_a_package_imports_only_from_the_layers_below(package):
    below = {name for name in LAYERS if LAYERS[name] < LAYERS[package]}
    for module in modules_in(f"longtail.{package}"):
        inside = {name for name in imports_of(module) if name.startswith("longtail.")}
        assert {name.split(".")[1] for name in inside} <= {*below, package, "__version__"}, module


def test_labelling_uses_the_training_code_only_to_distil():
    importers = {
        module
        for module in reached_from(*modules_in("longtail.labeller"))
        if not module.startswith("longtail.training")
        and any(name.startswith(("longtail.training", "pytorch_l")) for name in imports_of(module))
    }
    assert importers == {"longtail.labeller.students"}


def test_no_module_imports_itself_through_others():
    modules = modules_in("longtail") - {"longtail"}
    graph = {name: imports_of(name) & modules - {name, name.rpartition(".")[0]} for name in modules}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > 100


def test_only_the_list_of_architectures_tells_linear_and_svm_from_the_networks():
    for path in [*(ROOT / "longtail").rglob("*.py"), *(ROOT / "stages").rglob("*.py")]:
        nodes = ast.walk(ast.parse(path.read_bytes()))
        names = {getattr(node, "id", getattr(node, "attr", None)) for node in nodes}
        assert "ESTIMATORS" not in names or path.name == "registry.py", path
