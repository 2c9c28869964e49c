"""What one worker does: turn raw tweets into probabilities, through a chain of models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from longtail.labelling.routing import Route
from longtail.scoring.model import Model


@dataclass(frozen=True)
class Assignment:
    model: Path
    device: str
    precision: str
    threads: int | None = None  # None leaves the process's own
    engine: Path | None = None  # the models that go before the teacher, and their route
    long_job: bool = False


class Placement(NamedTuple):
    device: str  # cpu or cuda
    precision: str
    runtime: str

    def __str__(self) -> str:
        return f"{self.runtime} on {self.device} in {self.precision}"


class Prepared(NamedTuple):
    texts: list[str]  # as the teacher reads them, each once
    encoded: Any  # their tokens, if it is a network
    rows: np.ndarray  # each raw tweet's index in `texts`
    long_posts: dict[int, str]  # raw tweets that are scored in windows, by their place


class Scores(NamedTuple):
    probabilities: np.ndarray
    steps: np.ndarray  # each tweet's labeller, as a place in the chain; the teacher's is last


class Labeller:
    def __init__(self, assignment: Assignment) -> None:
        self._model = model = Model.load(
            assignment.model, device=assignment.device, precision=assignment.precision
        )
        self._net = getattr(model.scorer, "net", None)
        self._route = Route(steps=[], margins=[])
        self._steps: list[Any] = []
        self._runtime = "scikit-learn"
        if self._net is not None:
            self._load_networks(assignment)

    def _load_networks(self, assignment: Assignment) -> None:
        import torch

        from longtail.labelling.steps import fastest_exact, load_step

        if assignment.threads:
            torch.set_num_threads(assignment.threads)
        if engine := assignment.engine:
            self._route = Route.load(engine)
            self._steps = [load_step(name, engine, self._model) for name in self._route.steps]
        # At the end of a chain the teacher gets too few tweets to be worth converting.
        convert = assignment.long_job and not self._steps
        self._runtime, self._teacher = fastest_exact(self._model.scorer, convert=convert)

    def placement(self) -> Placement:
        model = self._model
        return Placement(model.device.partition(":")[0], model.precision, self._runtime)

    def prepare(self, raw: list[str]) -> Prepared:
        texts, rows = self._model.inputs(raw)
        encoded = None
        if self._net is None:
            too_long = self._model.too_long(raw)
        else:
            from longtail.nets.parts.encoded import Encoded

            encoded = Encoded.of(self._net.encode(texts))
            too_long = self._net.filled(encoded)[rows]
        long_posts = {int(place): raw[place] for place in np.flatnonzero(too_long)}
        return Prepared(texts, encoded, np.array(rows), long_posts)

    def run(self, prepared: Prepared) -> Scores:
        scores = self._through_chain(prepared.texts, prepared.encoded, prepared.rows)
        if places := list(prepared.long_posts):  # no quicker model was checked on windows
            scores.probabilities[places] = self._model.predict_proba(prepared.long_posts.values())
            scores.steps[places] = len(self._steps)
        return scores

    def _through_chain(self, texts: list[str], encoded: Any, rows: np.ndarray) -> Scores:
        steps = np.full(len(texts), len(self._steps), np.int8)
        calibrate = self._model.description.calibrate
        if encoded is None:
            return Scores(calibrate(self._model.scorer.probabilities(texts))[rows], steps[rows])
        probabilities = np.empty((len(texts), len(self._model.classes_)))
        waiting = np.arange(len(texts))
        for place, step in enumerate(self._steps):
            if len(waiting):
                found = step([texts[row] for row in waiting], encoded.take(waiting))
                sure = self._route.settles(place, found, self._model.description.thresholds)
                probabilities[waiting[sure]], steps[waiting[sure]] = found[sure], place
                waiting = waiting[~sure]
        if len(waiting):
            probabilities[waiting] = calibrate(self._teacher(encoded.take(waiting)))
        return Scores(probabilities[rows], steps[rows])

    def label(self, raw: list[str]) -> Scores:
        return self.run(self.prepare(raw))
