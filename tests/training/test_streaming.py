"""Training on more rows than memory holds: buffers of blocks, shared out and resumed."""

import json
import shutil
import signal
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from torch.utils.data import DataLoader

import longtail
from longtail.core.files import files_fingerprint
from longtail.core.splits import Splits
from longtail.packaging import package_model
from longtail.training import batches as schedule
from longtail.training.batches import BatchSchedule, Blocks, Rows, Steps
from longtail.training.examples import Examples, gold_draws
from longtail.training.module import Classifier
from longtail.training.recipe import PseudoLabelSettings
from longtail.training.trainer import launch
from tests.building import INSULT, PRAISE, prepare, python, train, write_pseudo_labels
from tests.interrupting import interrupted_training

# A row's text is its number, and so is its one token.
COUNTER = SimpleNamespace(encode=lambda texts: [[int(text)] for text in texts])
MUSEUM = [f"photos from the museum are up {n % 9}" for n in range(150)]


def numbered(start, end):
    size = end - start
    return Examples(list(map(str, range(start, end))), np.ones((size, 2), "f"), np.ones(size))


def steps_of(plan, folder):
    gold, end = plan.gold_rows, plan.gold_rows + plan.pseudo_rows
    parts = (numbered(start, min(start + 11, end)) for start in range(gold, end, 11))
    return Steps(
        plan, Rows.encode(COUNTER, numbered(0, gold)), Blocks.encode(COUNTER, parts, folder)
    )


def rows_of(batches):
    return [row for tokens, *_ in batches for row in tokens[:, 0].tolist()]


@pytest.fixture
def small_buffers(monkeypatch):
    monkeypatch.setattr(schedule, "BLOCK_ROWS", 8)
    monkeypatch.setattr(schedule, "BUFFER_BLOCKS", 3)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 60), st.integers(0, 90), st.integers(1, 9), st.integers(1, 4))
def test_an_epoch_reads_every_row_and_gold_fills_its_share(
    small_buffers, tmp_path_factory, gold, pseudo, batch_size, checks
):
    draws = gold_draws(
        gold, pseudo, PseudoLabelSettings(min_confidence=0, labels="soft", gold_share=0.5)
    )
    plan = BatchSchedule(gold, pseudo, draws, batch_size, 1, checks, seed=0)
    steps = steps_of(plan, tmp_path_factory.mktemp("blocks"))
    rounds = [plan.round(plan.rounds_per_epoch + n) for n in range(plan.rounds_per_epoch)]
    seen = Counter(rows_of(steps[step, 0] for numbers in rounds for step in numbers))
    assert all(rounds)
    assert all(seen[row] == 1 for row in range(gold, gold + pseudo))
    assert sum(seen[row] for row in range(gold)) == max(gold, pseudo)
    assert min(seen[row] for row in range(gold)) == max(1, pseudo // gold)


def test_ranks_and_loader_workers_share_the_rows_a_buffer_at_a_time(small_buffers, tmp_path):
    plan = BatchSchedule(40, 240, 40, 7, 2, 1, seed=0)
    steps = steps_of(plan, tmp_path)
    places = [[(step, rank) for step in plan.round(0)] for rank in (0, 1)]
    first, second = (rows_of(DataLoader(steps, None, sampler=p, num_workers=2)) for p in places)
    assert len(first) == len(second)
    assert sorted(first + second) == list(range(280))
    with patch.object(Blocks, "read", autospec=True, side_effect=Blocks.read) as read:
        steps[plan.steps_per_epoch - 1, 0]
    assert read.call_count == 3
    assert plan.blocks(0, 0) not in ([0, 1, 2], plan.blocks(1, 0))


def test_batches_are_grouped_by_length():
    lengths = np.random.default_rng(0).integers(3, 80, 3200)
    plan = BatchSchedule(3200, 0, 3200, 32, 1, 1, seed=0)
    batches = plan.batches(0, 0, lengths)
    assert sum(lengths[batch].max() * 32 for batch in batches) < 1.03 * lengths.sum()
    assert not np.array_equal(batches[0], plan.batches(1, 0, lengths)[0])


def test_a_huge_epoch_is_checkpointed_often():
    plan = BatchSchedule(12_000, 9_075_418, 9_075_418, 32, 1, 2, seed=0)
    assert max(len(plan.round(n)) for n in range(plan.rounds_per_epoch)) <= 5000
    assert plan.round(plan.rounds_per_epoch - 1).stop == plan.steps_per_epoch >= 9_075_418 / 16


@pytest.mark.slow
def test_a_student_resumes_mid_epoch_to_the_same_bytes(small_buffers, quick, tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "MAX_ROUND_STEPS", 7)
    labels = write_pseudo_labels(tmp_path / "labels", MUSEUM, [0.95] * 150)
    changes = quick | {"student.arch": "cnn_bilstm", "student.epochs": 1}
    unbroken = train(tmp_path / "unbroken", changes, labels)
    steps = interrupted_training(monkeypatch, 25, tmp_path / "broken", changes, labels)
    monkeypatch.delattr("longtail.training.batches.Rows.save")  # nor tokenises the pool again
    resumed = train(tmp_path / "broken", changes, labels)
    assert 24 - 7 < steps[0] <= 24
    assert files_fingerprint(resumed) == files_fingerprint(unbroken)


@pytest.mark.parametrize("machines", [1, 2])
@pytest.mark.slow
def test_two_processes_train_one_student(machines, quick, tmp_path):
    """As under Slurm: one task that starts the other process, or a task on each of two machines."""
    changes = {"student.arch": "cnn_bilstm", "train.devices": 2 // machines, "student.epochs": 5}
    recipe = prepare(tmp_path, quick | changes, "student")
    data = tmp_path / "data"
    shutil.move(data / "vectors/teacher", data / "vectors/student")
    write_pseudo_labels(data / "pseudo_labels", MUSEUM, [0.95] * 150)
    with socket.create_server(("127.0.0.1", 0)) as free:
        network = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}

    def task(number):
        slurm = {"NTASKS": machines, "NNODES": machines, "NTASKS_PER_NODE": 1, "LOCALID": 0}
        slurm |= {"PROCID": number, "NODEID": number}
        environment = network | {f"SLURM_{name}": str(value) for name, value in slurm.items()}
        places = ["--params", tmp_path / "params.yaml", "--out", tmp_path]
        return python("-m", "stages.retrain", *places, GLOO_SOCKET_IFNAME="lo", **environment)

    with ThreadPoolExecutor() as tasks:
        for result in tasks.map(task, range(machines)):
            assert result.returncode == 0, result.stderr
    splits = Splits.load(data / "normalised")
    package_model(recipe, splits, data / "weights/student", tmp_path / "models/student")
    record = json.loads((tmp_path / "models/student/training.json").read_text())
    assert (record["processes"], record["pseudo_rows"]) == (2, 150)
    model = longtail.load(tmp_path / "models/student")
    assert list(model.predict([INSULT, PRAISE, MUSEUM[0]])) == ["OFF", "NOT", "OFF"]


def test_slurm_tasks_that_do_not_match_the_devices_are_refused(monkeypatch):
    for name, value in {"NTASKS": "4", "NNODES": "2", "NTASKS_PER_NODE": "2"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert launch(2)[0] == 2
    with pytest.raises(longtail.LongtailError, match="4 processes were started on 2 machines"):
        launch(4)


def test_pre_empted_training_does_not_report_success(quick, tmp_path, monkeypatch):
    real_step = Classifier.training_step

    def step(self, batch, index):
        signal.raise_signal(signal.SIGTERM)
        return real_step(self, batch, index)

    monkeypatch.setattr(Classifier, "training_step", step)
    before = signal.signal(signal.SIGTERM, lambda *_: None)
    with pytest.raises(SystemExit) as stop:
        train(tmp_path, quick | {"model.arch": "cnn"})
    signal.signal(signal.SIGTERM, before)
    assert stop.value.code == 143


def test_a_student_that_cannot_stream_refuses_a_huge_pool(quick, tmp_path, monkeypatch):
    monkeypatch.setattr("longtail.training.estimators.MAX_PSEUDO_ROWS", 149)
    labels = write_pseudo_labels(tmp_path / "labels", MUSEUM, [0.95] * 150)
    with pytest.raises(
        longtail.LongtailError, match=r"at most 149 pseudo-labels; set student\.arch"
    ):
        train(tmp_path, quick | {"student.arch": "linear"}, labels)


def test_a_checkpoint_is_not_resumed_on_another_number_of_machines(quick, tmp_path, monkeypatch):
    from longtail.training.fit import work_folder

    recipe, folders = prepare(tmp_path, quick), set()
    for machines in (1, 1, 2):
        monkeypatch.setattr("longtail.training.trainer.launch", lambda _, n=machines: (n, None))
        with work_folder(recipe) as folder:
            folders.add(folder)
    assert len(folders) == 2
