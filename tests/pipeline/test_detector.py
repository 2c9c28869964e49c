"""`make detector` runs the whole pipeline on several sets, beside the default run."""

import json
import os
import re

import pytest

import longtail
from tests.building import PRAISE, copy_project, python, write_params
from tests.combined_sample import ALLOWS, combined_sample
from tests.forking import write_quick_dvc


@pytest.mark.slow
def test_it_leaves_a_model_and_its_metrics_and_touches_nothing_else(tmp_path):
    project = copy_project(tmp_path / "project", "scripts", "benchmarks", "detector/changes.yaml")
    changes = combined_sample(project / "own") | {"data.name": "olid", "fetch.mirrors": []}
    for name, source in changes["data.sources"].items():
        source["path"] = f"own/{name}.csv"  # from the checkout, and not from the copy
    # With no archive, it must be dropped before anything is downloaded for it.
    allows = {"racism": ["hate"], "sexism": ["hate"], "neither": ["neither"]}
    changes["data.sources"]["waseem"] = {"allows": allows, "limit": None, "use": "train"}
    write_params(project, changes)
    params = (project / "params.yaml").read_bytes()
    write_quick_dvc(tmp_path)

    result = python(
        *("-m", "scripts.detector", "model.arch=linear", "train.flag_rate=0.1"),
        cwd=project,
        PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "without Waseem's set" in result.stderr
    assert (project / "params.yaml").read_bytes() == params
    assert not any((project / name).exists() for name in ("metrics", "dvc.lock", "data/splits"))
    assert [path.name for path in (project / "models").iterdir()] == ["detector"]

    model = longtail.load(project / "models/detector")
    assert list(model.classes_) == ["neither", "offensive", "hate"]
    assert list(model.predict([PRAISE])) == ["neither"]
    pool = (project / "data/sample/pool.txt").read_text(encoding="utf-8").splitlines()
    assert (model.predict(pool) == "hate").mean() == pytest.approx(0.1, abs=0.02)
    scores = json.loads((project / "detector/metrics/scores.json").read_text())
    assert set(scores) == {"baseline", "teacher"}
    assert set(scores["teacher"]) == set(ALLOWS)
    assert all(own["auc"] > 0.7 for own in scores["teacher"].values())

    # The benchmark that chose the rate flags the same posts as the model that was given it.
    rates = python(
        *("-m", "benchmarks.flag_rates", "detector/run", "data/sample/pool.txt", "0.1", "0.2"),
        cwd=project,
    )
    assert rates.returncode == 0, rates.stderr
    flagged = [float(share) / 100 for share in re.findall(r"([\d.]+)%", rates.stdout)]
    assert flagged[0] == pytest.approx((model.predict(set(pool)) == "hate").mean(), abs=0.001)
    assert flagged[1] == pytest.approx(0.2, abs=0.03)
