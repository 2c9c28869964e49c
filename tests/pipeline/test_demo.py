"""`make demo` shows a pipeline that learns."""

import json
import os
import subprocess

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.building import ROOT
from tests.forking import write_quick_dvc


def committed_results():
    paths = [
        ROOT / "dvc.lock",
        ROOT / "params.yaml",
        *ROOT.glob("metrics/*"),
        *ROOT.glob("plots/*"),
    ]
    return {path: path.read_bytes() for path in paths}


@pytest.mark.slow
def test_the_demo_learns_offline_and_leaves_the_checkout_alone(tmp_path):
    write_quick_dvc(tmp_path)
    before = committed_results()
    changes = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "TMPDIR": str(tmp_path)}
    result = subprocess.run(
        ["sh", ROOT / "scripts/demo.sh"], env=os.environ | changes, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "WARNING" not in result.stdout + result.stderr
    assert committed_results() == before

    (demo,) = tmp_path.glob("longtail-demo.*")
    scores = json.loads((demo / "metrics/scores.json").read_text())
    macro_f1 = {role: scores[role]["sample"]["macro_f1"] for role in scores}
    assert macro_f1["baseline"] > scores["baseline"]["sample"]["majority_macro_f1"]
    assert macro_f1["teacher"] > max(macro_f1["baseline"], 0.9)
    assert macro_f1["student"] > max(macro_f1["baseline"], 0.9)
    # Two models may happen to get as many posts right, so their probabilities are compared.
    teacher, student = (
        pq.read_table(demo / "data/predictions" / role / "sample.parquet")["p_OFF"]
        for role in ("teacher", "student")
    )
    assert not np.allclose(teacher, student, atol=0.01)
