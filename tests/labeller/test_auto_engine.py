"""Which engine `auto` chooses, and how a job goes on with it."""

import pyarrow.parquet as pq
import pytest

from longtail.core.shards import shard_name
from longtail.labeller import job
from longtail.labeller.auto import estimates_for
from longtail.labeller.engines import Workload
from tests.building import cut, label, labelling_settings, recombined

TWEETS = recombined(1200)
BASE, MINILM = 85e6, 10.6e6


def workload(rows, weights, speed, *, arch="bert", precision="fp32", for_cpu=True, head=None):
    seconds = 2 * weights * 23 / speed
    here = 2 * weights * 23 / (head or speed)
    return Workload(rows, 0, 0, arch, weights, for_cpu, precision, 5e-5, seconds, here)


@pytest.mark.parametrize(
    ("work", "changes", "expected"),
    [
        (workload(3000, BASE, 160e9), {}, "exact"),
        (workload(9_000_000, BASE, 160e9), {}, "cascade"),
        (workload(9_000_000, BASE, 160e9), {"agreement": 1}, "exact"),
        (workload(9_000_000, BASE, 160e9), {"small_encoder": None}, "cascade"),
        (workload(9_000_000, MINILM, 160e9), {}, "cascade"),
        (workload(10_000, MINILM, 340e9, precision="bf16"), {}, "exact"),
        (workload(1_000_000, MINILM, 50e12, for_cpu=False), {}, "exact"),
        # The GPUs of a Ray cluster, whose head would have to fit the cascade on its CPU.
        (workload(9_000_000, BASE, 200e12, for_cpu=False, head=160e9), {}, "exact"),
        (workload(9_000_000, 1, 160e9, arch="linear"), {}, "exact"),
    ],
)
def test_fitting_must_pay_for_itself(work, changes, expected):
    estimates = estimates_for(work, labelling_settings(engine="auto", **changes))
    assert min(estimates, key=lambda name: sum(estimates[name])) == expected
    assert work.for_cpu or "int8" not in estimates


@pytest.mark.parametrize("arch", ["linear", pytest.param("bert", marks=pytest.mark.slow)])
def test_it_says_what_it_chose_and_how_long_that_takes(
    arch, trained, tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr("longtail.core.console.log.propagate", True)
    with caplog.at_level("INFO", "longtail"):
        manifest = label(tmp_path / "auto", trained(arch), cut(TWEETS, 500), engine="auto")
    assert "chose exact for 1,200 tweets, which should take about 2 seconds" in caplog.text
    assert manifest == label(tmp_path / "exact", trained(arch), cut(TWEETS, 500))
    assert pq.read_table(tmp_path / "auto") == pq.read_table(tmp_path / "exact")


@pytest.mark.slow
def test_a_job_goes_on_with_the_engine_that_began_it(trained, tmp_path, monkeypatch):
    settings = {"engine": "auto", "agreement": 0.9, "class_agreement": 0.8}
    with monkeypatch.context() as patch:
        patch.setattr(job, "choose_engine", lambda *_: "int8")
        first = label(tmp_path, trained("bert"), cut(TWEETS, 500), **settings)
    (tmp_path / shard_name(1)).unlink()
    assert first["labelled_by"]["teacher_int8"]
    assert label(tmp_path, trained("bert"), cut(TWEETS, 500), **settings) == first
    afresh = label(tmp_path, trained("bert"), cut(TWEETS, 500), overwrite=True, **settings)
    assert afresh["engine"] == "exact"
    assert not list(tmp_path.glob("_engine*"))
