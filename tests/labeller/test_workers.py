"""Workers in other processes and on Ray, and what a GPU's worker does that a CPU can check."""

import json
import os
import threading
from contextlib import suppress

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import longtail
from longtail.core.params import Params
from longtail.core.shards import shard_name
from longtail.labeller import executors
from longtail.labeller.worker import Labeller, WorkerConfig, WorkerLayout, worker_layout
from longtail.labeller.worker_pool import WorkerLostError, WorkerPool, ordered_map
from longtail.models.folder import read_description
from longtail.models.heads import softmax
from longtail.models.nets import bert
from longtail.models.registry import EncoderSettings
from longtail.models.runtimes import packed
from longtail.models.runtimes.packed import PackedScorer
from longtail.models.runtimes.threads import even_batches
from longtail.models.runtimes.torch_scorer import NetworkScorer
from longtail.models.tokens import Encoded
from tests.building import ROOT, cut, label, recombined, tiny_checkpoint

TWEETS = recombined(1200)
TEXTS = TWEETS["text"].to_pylist()


def assert_labelled_as_by_the_library(folder, model):
    table = pq.read_table(folder)
    assert table["id"].to_pylist() == TWEETS["id"].to_pylist()
    expected = longtail.load(model).predict_proba(TEXTS)[:, 1]
    np.testing.assert_allclose(table["p_OFF"], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        (("cpu", "auto", [2], 0, False), WorkerLayout(["cpu"], 2, 0)),
        (("cpu", "auto", [16, 6], 0, False), WorkerLayout(["cpu"] * 5, 4, 0)),
        (("cpu", "auto", [3], 0, True), WorkerLayout(["cpu"] * 3, 1, 0)),
        (("cpu", 3, [8, 8], 0, False), WorkerLayout(["cpu"] * 3, 4, 0)),
        (("cpu", 3, [2], 0, False), WorkerLayout(["cpu"] * 3, 1, 0)),
        (("cuda", "auto", [16], 2, False), WorkerLayout(["cuda:0", "cuda:1"], 1, 13)),
        (("cuda:1", "auto", [4], 1, False), WorkerLayout(["cuda:1"], 1, 2)),
    ],
)
def test_a_worker_for_each_gpu_or_group_of_cores(asked, expected):
    assert worker_layout(*asked) == expected


def test_tasks_keep_their_order_and_run_only_a_little_ahead():
    taken = []
    results = ordered_map(lambda n: n * n, (taken.append(n) or n for n in range(100)), 3)
    assert next(results) == 0
    assert len(taken) == 6
    assert list(results) == [n * n for n in range(1, 100)]


class Fragile:
    def call(self, method, *arguments):
        if arguments == ("poison",):
            raise WorkerLostError
        return arguments

    def stop(self):
        pass


def test_a_task_that_kills_every_worker_ends_the_job():
    pool = WorkerPool(lambda _: Fragile(), 2)
    pool.ready()
    with pytest.raises(longtail.LongtailError, match="3 workers died"):
        pool.call("label", "poison")
    assert pool.call("label", "fine") == ("fine",)


def test_the_others_carry_on_when_a_machine_is_lost_and_there_is_no_room_for_more():
    lost, room = threading.Event(), threading.Event()

    class Doomed(Fragile):
        def call(self, method, *arguments):
            return super().call(method, *(["poison"] if lost.is_set() else []))

    class Waiting(Fragile):
        def call(self, method, *arguments):
            room.wait()
            return ()

    workers = iter([*(Doomed() for _ in range(4)), Fragile(), *(Waiting() for _ in range(4))])
    pool = WorkerPool(lambda _: next(workers), 5)
    pool.ready()
    lost.set()
    assert [pool.call("label", n) for n in range(3)] == [(0,), (1,), (2,)]
    room.set()


def test_a_worker_with_two_calls_is_replaced_once_and_both_are_done_again():
    together, dead, started = threading.Barrier(2), threading.Event(), []

    class Doomed(Fragile):
        def call(self, method, *arguments):
            if arguments:
                together.wait(5)
                dead.set()
            if dead.is_set():
                raise WorkerLostError
            return ()

    pool = WorkerPool(lambda _: started.append(1) or (Fragile() if started[1:] else Doomed()), 1, 2)
    pool.ready()
    assert list(ordered_map(lambda n: pool.call("label", n), range(5), 2)) == [
        (n,) for n in range(5)
    ]
    assert len(started) == 2


@pytest.mark.slow
def test_readers_tokenise_for_a_worker_in_another_process(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(executors, "local_layout", lambda *_: WorkerLayout(["cpu"], 1, 1))
    monkeypatch.setattr(executors, "_START_METHOD", "forkserver")  # which has torch imported
    label(tmp_path, trained("cnn_bilstm"), cut(TWEETS, 70))
    assert_labelled_as_by_the_library(tmp_path, trained("cnn_bilstm"))


@pytest.mark.slow
def test_two_ray_workers_finish_though_one_is_killed(trained, tmp_path, caplog, monkeypatch):
    if (os.cpu_count() or 1) < 2:
        pytest.skip("needs two cores")
    monkeypatch.setattr("longtail.core.console.log.propagate", True)
    seen = {}

    def tables():
        for number, table in enumerate(cut(TWEETS, 100)):
            if number == 6:
                assert (tmp_path / shard_name(0)).exists()
                family = psutil.Process().children(recursive=True)
                seen["commands"], seen["hosts"], actors = [], set(), []
                for process in family:
                    with suppress(psutil.NoSuchProcess):  # it ended meanwhile
                        seen["commands"].append(command := " ".join(process.cmdline()))
                        seen["hosts"] |= {c.laddr.ip for c in process.net_connections()}
                        actors += [process] if "ray::_Actor" in command else []
                assert len(actors) == 2
                actors[0].kill()
            yield table

    with caplog.at_level("INFO", "longtail"):
        label(tmp_path, trained("cnn_bilstm"), tables(), executor="ray", workers=2)
    assert "a worker was lost" in caplog.text
    assert_labelled_as_by_the_library(tmp_path, trained("cnn_bilstm"))
    assert json.loads((tmp_path / "_manifest.json").read_text())["rows"] == 1200
    assert not [command for command in seen["commands"] if "/dashboard.py" in command]
    assert seen["hosts"] <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


@pytest.mark.slow
def test_batches_shrink_after_running_out_of_memory(trained):
    model = longtail.load(trained("cnn"))
    expected, room = model.predict_proba(TEXTS[:200]), [300]

    def crowded(_, inputs):
        if inputs[0].numel() > room[0]:
            raise torch.OutOfMemoryError

    model.scorer.net.register_forward_pre_hook(crowded)
    np.testing.assert_allclose(model.predict_proba(TEXTS[:200]), expected, atol=1e-5)
    room[0] = 1
    with pytest.raises(longtail.LongtailError, match="no memory for one tweet"):
        model.predict_proba(TEXTS[:200])


@given(st.lists(st.lists(st.integers(0, 99), min_size=1, max_size=30), min_size=1), st.data())
def test_taking_rows_and_batching_them_loses_none(tweets, data):
    rows = data.draw(st.lists(st.integers(0, len(tweets) - 1), min_size=1))
    taken = Encoded.of(tweets).take(np.array(rows))
    assert taken.tokens.tolist() == [token for row in rows for token in tweets[row]]
    assert sorted(np.concatenate(taken.sorted_batches(64, tight=True))) == list(range(len(rows)))


def test_a_gpus_large_batches_hold_little_padding():
    lengths = np.random.default_rng(0).gamma(4, 6, 16_384).astype(int).clip(3, 128)
    encoded = Encoded.from_flat(np.zeros(lengths.sum(), np.int32), lengths)

    def padding(tight):
        batches = encoded.sorted_batches(65_536, tight=tight)
        return sum(len(rows) * lengths[rows].max() for rows in batches) / lengths.sum() - 1

    assert padding(tight=True) < 0.06 < 0.15 < padding(tight=False)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.03)])
def test_prepacked_weights_give_the_same_scores(dtype, tolerance, trained):
    if not torch.backends.mkldnn.is_available():
        pytest.skip("this build of torch has no oneDNN")
    if dtype == torch.bfloat16 and not packed.supports_bf16():
        pytest.skip("oneDNN has no bf16 on this CPU")
    model = longtail.load(trained("bert"), device="cpu")
    texts = model.inputs(TEXTS[:100])[0]
    scorer = NetworkScorer(model.scorer.net, "cpu", "bf16" if dtype == torch.bfloat16 else "fp32")
    encoder = scorer.net.model.bert.encoder
    packed.prepack(encoder, dtype)
    assert not any(isinstance(module, torch.nn.Linear) for module in encoder.modules())
    both = (model.description.activate(each.logits(texts)) for each in (scorer, model.scorer))
    np.testing.assert_allclose(*both, atol=tolerance)


@pytest.mark.parametrize("model_type", ["bert", "roberta"])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("bf16", 0.05)])
def test_packed_tokens_give_the_scores_of_transformers(
    model_type, precision, tolerance, tmp_path, monkeypatch
):
    changes = {"checkpoint": str(tiny_checkpoint(tmp_path, model_type))}
    settings = EncoderSettings(**Params(ROOT / "params.yaml").get("model.bert", dict) | changes)
    net = bert.Net.create(settings, ["a", "b", "c"], {}).eval()
    for weight in net.parameters():  # as they start, every tweet gets nearly the same scores
        weight.data.add_(torch.randn_like(weight), alpha=0.15)
    texts = ["", *TEXTS[:150]]
    with torch.no_grad():
        tokens = net.tokenizer(texts, padding=True, return_tensors="pt")
        expected = net.model(**tokens).logits.softmax(dim=1).numpy()
    assert expected.std(axis=0).max() > 0.01
    scorer = PackedScorer(net, "cpu", precision)
    monkeypatch.setattr(scorer, "_step", 32)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    np.testing.assert_allclose(softmax(scorer.logits(texts)), expected, atol=tolerance)
    assert all(weight.dtype == torch.float32 for weight in net.parameters())


@given(st.lists(st.integers(1, 40), min_size=1, max_size=200), st.integers(1, 300))
def test_even_batches_hold_every_row_once_and_keep_to_their_budget(lengths, budget):
    lengths = np.array(lengths)
    batches = even_batches(Encoded.from_flat(np.empty(0), lengths), budget)
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert all(lengths[rows[1:]].sum() <= budget for rows in batches)


def test_a_worker_refuses_a_model_that_was_replaced_during_the_job(trained):
    begun_with = read_description(trained("linear")).with_thresholds(0.9)
    with pytest.raises(longtail.LongtailError, match="was replaced while the job ran"):
        Labeller(WorkerConfig(trained("linear"), "cpu", "fp32", description=begun_with))
