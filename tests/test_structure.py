"""The shape of the pipelines, and the direction of imports."""

import ast
import graphlib
import re
from functools import cache

import pytest
import yaml

from longtail.core.source import imported_sources
from tests.building import ROOT

STUDIES = ("long_tail", "offenseval")
PIPELINES = ["dvc.yaml", *(f"studies/{study}/dvc.yaml" for study in STUDIES)]


def test_the_pipeline_stays_short():
    assert len((ROOT / "dvc.yaml").read_text().splitlines()) <= 300


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_a_stage_depends_on_the_fingerprint_of_each_script_that_it_runs_and_on_no_source(pipeline):
    stages = yaml.safe_load((ROOT / pipeline).read_text())["stages"]
    configure = stages.pop("configure")
    assert configure["always_changed"]
    assert [dep.removeprefix("../../") for dep in configure["deps"]][:2] == ["longtail", "stages"]
    for name, entry in stages.items():
        stage = entry.get("do", entry)
        modules = re.findall(r" ((?:stages|studies)\.[\w.]+)", str(stage["cmd"]))
        assert modules
        code = {dep for dep in stage["deps"] if re.search(r"data/code|stages|longtail/", dep)}
        assert code == {f"data/code/{module}" for module in modules}, name


def modules_in(package):
    paths = (ROOT / "longtail" / package).rglob("*.py")
    names = (".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths)
    return [name.removesuffix(".__init__") for name in names]


@cache
def sources_of(package):
    return imported_sources(*modules_in(package))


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
    assert sources_of(package)
    for module, source in sources_of(package).items():
        for name in source.imports:
            assert not any(f"{name}.".startswith(f"{other}.") for other in banned), module


def test_labelling_uses_the_training_code_only_to_distil():
    importers = {
        module
        for module, source in sources_of("labeller").items()
        if not module.startswith("longtail.training")
        and any(name.startswith(("longtail.training", "pytorch_l")) for name in source.imports)
    }
    assert importers == {"longtail.labeller.students"}


def test_no_module_imports_itself_through_others():
    sources = sources_of("")
    graph = {
        name: source.imports & sources.keys() - {name, name.rpartition(".")[0]}
        for name, source in sources.items()
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > 100


def test_only_the_list_of_architectures_tells_linear_and_svm_from_the_networks():
    for path in [*(ROOT / "longtail").rglob("*.py"), *(ROOT / "stages").rglob("*.py")]:
        nodes = ast.walk(ast.parse(path.read_bytes()))
        names = {getattr(node, "id", getattr(node, "attr", None)) for node in nodes}
        assert "ESTIMATORS" not in names or path.name == "registry.py", path
