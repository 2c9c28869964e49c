"""What one worker does with raw tweets, and how many workers a job gets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from longtail.core import hardware
from longtail.core.errors import LongtailError
from longtail.labeller.routing import Route
from longtail.labeller.settings import LabellingSettings, load_step
from longtail.models.folder import Description, read_description
from longtail.models.model import Model
from longtail.models.tokens import Encoded

# An encoder's worker scores a batch on each of its cores. More than this would queue for the GIL.
_CORES_PER_WORKER = 4
# As threads of a GPU's worker, readers would hold the GIL just when it has kernels to launch.
# This many give several times what a GPU can score, and each takes memory and time to start.
_READERS_PER_GPU = 16


@dataclass(frozen=True)
class WorkerConfig:
    model: Path
    device: str
    precision: str
    threads: int | None = None  # None leaves the process's own
    engine: Path | None = None  # the folder of a fitted engine: its steps and their route
    description: Description | None = None  # of the model when the job began


class Placement(NamedTuple):
    """Where and how a worker does its arithmetic."""

    device: str  # cpu or cuda
    precision: str
    runtime: str

    def __str__(self) -> str:
        return f"{self.runtime} on {self.device} in {self.precision}"


class LongPosts(NamedTuple):
    """The posts of a task that are scored in windows."""

    places: np.ndarray  # their indices among the task's raw tweets
    counts: list[int]  # of each one's windows
    encoded: Any  # the windows, each once
    rows: list[int]  # each window's index in `encoded`


class EncodedTask(NamedTuple):
    texts: list[str]  # normalised, each once
    encoded: Any  # what the teacher's `Scorer.encode` made of them
    rows: np.ndarray  # each raw tweet's index in `texts`
    long_posts: LongPosts | None
    own_tokens: Mapping[int, Any] = {}  # for each step with a tokenizer of its own, by its index


class Scores(NamedTuple):
    probabilities: np.ndarray
    steps: np.ndarray  # the index in the chain of each tweet's model; the teacher's is the last


class Labeller:
    """The teacher, behind any steps of a fitted engine."""

    def __init__(self, config: WorkerConfig) -> None:
        if config.threads:
            hardware.use_cores(config.threads)
        model = Model.load(config.model, device=config.device, precision=config.precision)
        if config.description not in (None, model.description):
            raise LongtailError(
                f"{config.model} was replaced while the job ran; put the first model back, or "
                "label into another folder"
            )
        if model.description.model_settings().is_network:
            hardware.keep_freed_memory()
        self._model, self._route, self._steps = model, Route(), []
        if engine := config.engine:
            self._route = Route.load(engine)
            self._steps = [load_step(name, engine, model) for name in self._route.steps]

    def placement(self) -> Placement:
        model = self._model
        return Placement(model.device.partition(":")[0], model.precision, model.scorer.runtime)

    def prepare(self, raw: list[str]) -> EncodedTask:
        """All the work on text, which readers do for a GPU's worker."""
        model, scorer = self._model, self._model.scorer
        texts, indices = model.inputs(raw)
        encoded, rows, long_posts = scorer.encode(texts), np.array(indices), None
        too_long = scorer.truncated(encoded)[rows] | scorer.over_length(raw)
        if too_long.any():
            places = np.flatnonzero(too_long)
            pieces, counts = model.windows(raw[place] for place in places)
            windows, window_rows = model.inputs(pieces)
            long_posts = LongPosts(places, counts, scorer.encode(windows), window_rows)
            if isinstance(encoded, Encoded):  # a network would be slow to score their beginnings
                rows[places] = rows[too_long.argmin()]
                needed, rows = np.unique(rows, return_inverse=True)
                texts, encoded = [texts[row] for row in needed], encoded.take(needed)
        tokens = {n: step.encode(texts) for n, step in enumerate(self._steps) if step.encode}
        return EncodedTask(texts, encoded, rows, long_posts, tokens)

    def run(self, prepared: EncodedTask) -> Scores:
        distinct = self._through_chain(prepared)
        scores = Scores(distinct.probabilities[prepared.rows], distinct.steps[prepared.rows])
        if long := prepared.long_posts:  # no step's agreement was measured on windows
            head = self._model.description
            worst = head.of_windows(self._model.scorer.score(long.encoded)[long.rows], long.counts)
            scores.probabilities[long.places] = head.probabilities(worst)
            scores.steps[long.places] = len(self._steps)
        return scores

    def _through_chain(self, task: EncodedTask) -> Scores:
        description, texts, encoded = self._model.description, task.texts, task.encoded
        probabilities = np.empty((len(texts), len(description.classes)))
        steps = np.full(len(texts), len(self._steps), np.int8)
        waiting = np.arange(len(texts))
        for index, step in enumerate(self._steps):
            tokens = task.own_tokens[index].take(waiting) if step.encode else encoded
            scores = step.score(tokens)
            sure = self._route.accepts(index, scores, description)
            probabilities[waiting[sure]], steps[waiting[sure]] = scores[sure], index
            if sure.all():
                return Scores(probabilities, steps)
            waiting, encoded = waiting[~sure], encoded.take(np.flatnonzero(~sure))
        probabilities[waiting] = description.probabilities(self._model.scorer.score(encoded))
        return Scores(probabilities, steps)

    def label(self, raw: list[str]) -> Scores:
        return self.run(self.prepare(raw))


@dataclass(frozen=True)
class WorkerLayout:
    devices: list[str]  # one for each worker
    threads: int  # in each worker
    readers: int  # further processes, which normalise and tokenise for the workers


def worker_layout(
    device: str, workers: int | str, cores: list[int], gpus: int, in_python: bool
) -> WorkerLayout:
    """Share out machines with `cores` each. A model that runs mostly `in_python` uses one core."""
    if device != "cpu":
        size = workers if isinstance(workers, int) else gpus
        devices = [f"cuda:{n % gpus}" if device == "cuda" else device for n in range(size)]
        return WorkerLayout(devices, 1, max(0, min(_READERS_PER_GPU * size, sum(cores) - size - 1)))
    threads = 1 if in_python else min(_CORES_PER_WORKER, *cores)
    if not isinstance(workers, int):
        return WorkerLayout(["cpu"] * sum(count // threads for count in cores), threads, 0)
    possible = (n for n in range(max(cores), 0, -1) if sum(c // n for c in cores) >= workers)
    return WorkerLayout(["cpu"] * workers, next(possible, 1), 0)


def local_layout(
    settings: LabellingSettings, config: WorkerConfig, rows: int | None
) -> WorkerLayout:
    """The layout on this machine, for about `rows` tweets."""
    is_network, in_python = _kind_of_model(config)
    device = hardware.choose(config.device, config.precision)[0] if is_network else "cpu"
    gpus = hardware.gpu_count() if device == "cuda" else 1
    # Starting a process takes seconds, which a small job would not win back.
    small = rows is not None and rows < (100_000 if in_python or device != "cpu" else 5000)
    if small and settings.workers == "auto":
        return WorkerLayout([device], hardware.cores(), 0)
    return worker_layout(device, settings.workers, [hardware.cores()], gpus, in_python)


def ray_layout(
    settings: LabellingSettings, config: WorkerConfig, machines: list[dict[str, float]]
) -> WorkerLayout:
    """The layout on a cluster, from the resources that Ray lists for each machine."""
    is_network, in_python = _kind_of_model(config)
    cores = [int(machine["CPU"]) for machine in machines if machine.get("CPU", 0) >= 1]
    gpus = int(sum(machine.get("GPU", 0) for machine in machines))
    on_gpus = config.device == "cuda" or (config.device == "auto" and gpus > 0 and is_network)
    room, kind = (gpus, "GPUs") if on_gpus else (sum(cores), "cores")
    if room < (wanted := 1 if settings.workers == "auto" else settings.workers):
        raise LongtailError(
            f"Ray has {room} {kind}, and the job needs {wanted}; add machines, or change the "
            "device or the number of workers"
        )
    layout = worker_layout("cuda" if on_gpus else "cpu", settings.workers, cores, gpus, in_python)
    # An actor sees only the GPU that Ray gives it.
    return replace(layout, devices=[name.partition(":")[0] for name in layout.devices])


def _kind_of_model(config: WorkerConfig) -> tuple[bool, bool]:
    """Whether it is a network, and whether Python's own work is much of its time on a CPU."""
    settings = read_description(config.model).model_settings()
    return settings.is_network, not settings.checkpoints()
