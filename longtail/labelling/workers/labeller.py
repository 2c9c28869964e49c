"""What one worker does: turn raw tweets into probabilities, through an engine's chain of models."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from longtail.labelling.engines.base import OwnTokensStep, Step
from longtail.labelling.engines.exact import fastest_exact
from longtail.labelling.engines.registry import load_step
from longtail.labelling.engines.routing import Route
from longtail.runtime.errors import LongtailError
from longtail.runtime.processor import keep_freed_memory
from longtail.scoring.folder import Description
from longtail.scoring.model import Model


@dataclass(frozen=True)
class WorkerConfig:
    model: Path
    device: str
    precision: str
    threads: int | None = None  # None leaves the process's own
    engine: Path | None = None  # the folder of a fitted engine: its steps and their route
    long_job: bool = False  # whether converting the teacher to ONNX would pay for itself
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
    def __init__(self, assignment: WorkerConfig) -> None:
        self._model = model = Model.load(
            assignment.model, device=assignment.device, precision=assignment.precision
        )
        if assignment.description not in (None, model.description):
            raise LongtailError(
                f"{assignment.model} was replaced while the job ran; put the first model back, or "
                "label into another folder"
            )
        if assignment.threads and model.scorer.runtime == "torch":
            import torch

            torch.set_num_threads(assignment.threads)
        if model.scorer.runtime == "torch":
            keep_freed_memory()
        self._route = Route(steps=[], margins=[])
        self._steps: list[Step] = []
        if engine := assignment.engine:
            self._route = Route.load(engine)
            self._steps = [load_step(name, engine, model) for name in self._route.steps]
        # At the end of a chain the teacher gets too few tweets to be worth converting.
        convert = assignment.long_job and not self._steps
        self._runtime, self._teacher = fastest_exact(model.scorer, convert=convert)

    def placement(self) -> Placement:
        model = self._model
        return Placement(model.device.partition(":")[0], model.precision, self._runtime)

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
            if scorer.runtime == "torch":  # it would be slow to score their beginnings for nothing
                rows[places] = rows[too_long.argmin()]
                needed, rows = np.unique(rows, return_inverse=True)
                texts, encoded = [texts[row] for row in needed], encoded.take(needed)
        steps = enumerate(self._steps)
        own = {
            index: step.encode(texts) for index, step in steps if isinstance(step, OwnTokensStep)
        }
        return EncodedTask(texts, encoded, rows, long_posts, own)

    def run(self, prepared: EncodedTask) -> Scores:
        distinct = self._through_chain(prepared)
        scores = Scores(distinct.probabilities[prepared.rows], distinct.steps[prepared.rows])
        if long := prepared.long_posts:  # no step's agreement was measured on windows
            found = self._teacher(long.encoded)[long.rows]
            worst = found[self._model.worst_of(found, long.counts)]
            scores.probabilities[long.places] = self._model.description.calibrate(worst)
            scores.steps[long.places] = len(self._steps)
        return scores

    def _through_chain(self, task: EncodedTask) -> Scores:
        description, texts, encoded = self._model.description, task.texts, task.encoded
        probabilities = np.empty((len(texts), len(description.classes)))
        steps = np.full(len(texts), len(self._steps), np.int8)
        waiting = np.arange(len(texts))
        for index, step in enumerate(self._steps):
            if isinstance(step, OwnTokensStep) and index in task.own_tokens:
                found = step.score(task.own_tokens[index].take(waiting))
            else:
                found = step([texts[row] for row in waiting], encoded)
            sure = self._route.accepts(index, found, description)
            probabilities[waiting[sure]], steps[waiting[sure]] = found[sure], index
            if sure.all():
                return Scores(probabilities, steps)
            waiting, encoded = waiting[~sure], encoded.take(np.flatnonzero(~sure))
        probabilities[waiting] = description.calibrate(self._teacher(encoded))
        return Scores(probabilities, steps)

    def label(self, raw: list[str]) -> Scores:
        return self.run(self.prepare(raw))
