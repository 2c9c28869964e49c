"""dvc.yaml's dependencies and the direction of imports."""

import re

import pytest
import yaml

from longtail import architectures
from tests.imports import ROOT, closure

STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]


def uncovered(stage, files):
    deps = STAGES[stage]["deps"]
    return {file for file in files if not any(f"{file}/".startswith(f"{dep}/") for dep in deps)}


@pytest.mark.parametrize("stage", STAGES)
def test_deps_cover_the_code_that_a_stage_imports(stage):
    assert STAGES[stage]["cmd"] == f"python -m stages.{stage}"
    assert uncovered(stage, closure(f"stages.{stage}")[0]) == set()


@pytest.mark.parametrize("stage", sorted(set(STAGES) - {"configure"}))
def test_a_stage_depends_on_no_python_file_that_it_does_not_import(stage):
    listed = {dep for dep in STAGES[stage]["deps"] if dep.endswith(".py")}
    assert listed <= closure(f"stages.{stage}")[0]


def test_configure_sees_all_the_code_that_recipes_fingerprint():
    modules = list(map(architectures.module_name, architectures.names()))
    modules += [f"longtail.training.{arch}" for arch in architectures.ESTIMATORS]
    assert uncovered("configure", {f for module in modules for f in closure(module)[0]}) == set()


@pytest.mark.parametrize("study", ["long_tail", "offenseval", "best"])
def test_a_studys_stages_depend_on_the_fingerprints_of_the_code_they_run(study):
    stages = yaml.safe_load((ROOT / f"studies/{study}/dvc.yaml").read_text())["stages"]
    assert stages.pop("configure")["deps"] == ["../../longtail", "../../stages"]
    for name, entry in stages.items():
        stage = entry.get("do", entry)
        modules = re.findall(r"\$\{run\} (stages\.[\w.]+)", str(stage["cmd"]))
        assert modules
        needed = {f"data/plan/code/{module}" for module in modules}
        assert "data/plan" in stage["deps"] or needed <= set(stage["deps"]), name


def modules_in(package):
    paths = (ROOT / "longtail" / package).rglob("[!_]*.py")
    return [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths]


@pytest.mark.parametrize(
    ("package", "banned"),
    [
        ("corpora", {"torch", "transformers"}),
        ("analysis", {"torch", "transformers"}),
        ("behaviour", {"torch", "transformers"}),
        ("comparing", {"torch", "sklearn", "dvc"}),
        ("reporting", {"torch", "transformers"}),
        ("scoring", {"pytorch_lightning", "dvc", "longtail/training", "matplotlib"}),
        ("labelling", {"pytorch_lightning", "dvc", "longtail/training", "matplotlib"}),
        ("nets", {"pytorch_lightning", "dvc", "longtail/training", "gensim"}),
        ("", {"stages", "dvc"}),
    ],
)
def test_imports_run_one_way(package, banned):
    assert modules_in(package)
    for module in modules_in(package):
        files, outside = closure(module)
        assert not banned & (outside | {file.rpartition("/")[0] for file in files}), module
