"""The model behind the routes: the thread that runs it, its two queues, and its metrics.

Short requests that wait together share a batch. Long ones take turns of a few hundredths of a
second, with a batch of short ones after each turn, so that no request can shut another out.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector

from longtail.core.files import read_json
from longtail.core.shards import chunks
from longtail.models.folder import TRAINING_RECORD, attribute_classes, read_description
from longtail.models.model import Model
from longtail.models.registry import Scorer
from longtail.server.errors import busy

SHORT = 2000  # characters in a request
STEP = 500  # characters of a long request that are scored with no pause
BATCH = 8000  # characters, which is some 64 tweets
MOST_SHORT, MOST_LONG = 256, 16  # unanswered requests
_ON_A_GPU = 16  # times as many characters in each of those
_TEXT_OVERHEAD = 16  # characters; even an empty text takes time
_TURN_SECONDS = 0.02  # of long work between two batches of short requests
_SCORES = [0.01, 0.03, *(tenths / 10 for tenths in range(1, 10))]  # the bounds of the histogram

Threshold = float | dict[str, float] | None
_Steps = tuple[np.ndarray, list[Any]]  # each text's place in the steps, and what each step encoded


class Metrics:
    def __init__(self, model: Model, fingerprint: str) -> None:
        self._head = model.description
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        in_use = Info("longtail_model", "The model in use", registry=registry)
        in_use.info({"fingerprint": fingerprint})
        self.requests = Counter(
            "longtail_requests", "Requests, by their reply", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "longtail_request_seconds",
            "Time to answer with status 200",
            ["route"],
            registry=registry,
        )
        posts = Counter("longtail_posts", "Posts scored, by label", ["label"], registry=registry)
        flags = Counter("longtail_flags", "Posts with each label", ["label"], registry=registry)
        scores = Histogram(
            "longtail_scores", "Probabilities", ["label"], buckets=_SCORES, registry=registry
        )
        # Each starts at zero, or Prometheus would miss its first rise.
        self._posts = list(map(posts.labels, self._head.label_names))
        self._flags = list(map(flags.labels, self._head.classes))
        self._scores = list(map(scores.labels, self._head.classes))
        self._flagged = Counter("longtail_flagged", "Posts flagged as hateful", registry=registry)
        if (rate := _validation_flag_rate(model)) is not None:
            about = "The share of its validation posts that the model flagged as hateful"
            Gauge("longtail_validation_flag_rate", about, registry=registry).set(rate)
        self.batch_posts = Histogram(
            "longtail_batch_posts",
            "Posts in each batch of short requests",
            buckets=[2**power for power in range(10)],
            registry=registry,
        )
        self.waiting = Gauge(
            "longtail_waiting_requests", "Requests in each queue", ["queue"], registry=registry
        )

    def count_posts(self, probabilities: np.ndarray) -> None:
        """By the server's thresholds, so that a request's own cannot look like drift."""
        self._flagged.inc(int(self._head.flagged(probabilities).sum()))
        labels = np.bincount(self._head.decide(probabilities), minlength=len(self._posts))
        flags = self._head.flags(probabilities).sum(axis=0)
        for counter, count in zip(self._posts + self._flags, [*labels, *flags], strict=True):
            counter.inc(int(count))
        for histogram, scores in zip(self._scores, probabilities.T.tolist(), strict=True):
            for score in scores:
                histogram.observe(score)


def _validation_flag_rate(model: Model) -> float | None:
    """None unless the model's folder records it, for the thresholds in use."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        if model.folder and read_description(model.folder) == model.description:
            record = read_json(model.folder / TRAINING_RECORD)
            return record["validation_flags"] / record["validation_rows"]
    return None


class _PausingScorer(Scorer):
    def __init__(self, scorer: Scorer, characters: int, pause: Callable[[], None]) -> None:
        self.device, self.precision, self.runtime = scorer.device, scorer.precision, scorer.runtime
        self.max_characters = scorer.max_characters
        self._scorer, self._characters, self._pause = scorer, characters, pause

    def _steps(self, work: Callable[[Any], Any], parts: list[Any]) -> Iterator[Any]:
        for part in parts:
            self._pause()
            yield work(part)

    def encode(self, normalised: Sequence[str]) -> _Steps:
        # By length, so that a step needs little padding.
        order = np.argsort([len(text) for text in normalised])
        texts = [normalised[row] for row in order]
        parts = [texts[part] for part in chunks(map(len, texts), len(texts), self._characters)]
        return np.argsort(order), list(self._steps(self._scorer.encode, parts))

    def score(self, encoded: _Steps) -> np.ndarray:
        places, parts = encoded
        return np.concatenate(list(self._steps(self._scorer.score, parts)))[places]

    def truncated(self, encoded: _Steps) -> np.ndarray:
        places, parts = encoded
        return np.concatenate(list(map(self._scorer.truncated, parts)))[places]


def pausing(model: Model, characters: int, pause: Callable[[], None]) -> Model:
    """The model calls `pause` before it normalises a text, and before it scores `characters`."""

    def normalise(text: str) -> str:
        pause()
        return model.normalise(text)

    scorer = _PausingScorer(model.scorer, characters, pause)
    return Model(model.description, normalise, scorer, model.folder)


@dataclass
class _Short:
    texts: list[str]
    size: int
    threshold: Threshold
    result: Future[np.ndarray] = field(default_factory=Future)


class _Long:
    """Work that can pause in its middle. It has a thread, which runs only during `take_turn`."""

    def __init__(self, work: Callable[[Callable[[], None]], object]) -> None:
        self.result, self.ended = Future[object](), False
        self._resumed, self._paused = threading.Semaphore(0), threading.Semaphore(0)
        self._thread = threading.Thread(target=self._run, args=[work], daemon=True)

    def take_turn(self) -> None:
        self._turn_ends = time.monotonic() + _TURN_SECONDS
        if self._thread.is_alive():
            self._resumed.release()
        else:
            self._thread.start()
        self._paused.acquire()

    def _pause(self) -> None:
        if time.monotonic() >= self._turn_ends:
            self._paused.release()
            self._resumed.acquire()
        if self.result.cancelled():
            raise CancelledError

    def _run(self, work: Callable[[Callable[[], None]], object]) -> None:
        try:
            _settle(self.result, work(self._pause))
        except Exception as error:
            _settle(self.result, error)
        self.ended = True
        self._paused.release()


def _settle(result: Future, outcome: object) -> None:
    with suppress(InvalidStateError):  # its client has gone
        if isinstance(outcome, Exception):
            result.set_exception(outcome)
        else:
            result.set_result(outcome)


def _at(model: Model, threshold: Threshold) -> Model:
    return model if threshold is None else model.with_threshold(threshold)


class ScoringQueue:
    def __init__(self, model: Model, metrics: Metrics) -> None:
        self._scale = 1 if model.device == "cpu" else _ON_A_GPU
        self._model = model
        self._short, self._long = deque[_Short](), deque[_Long]()
        self._arrived = threading.Event()
        self._closed = False
        self._metrics = metrics
        metrics.waiting.labels("short").set_function(self._short.__len__)
        metrics.waiting.labels("long").set_function(self._long.__len__)
        self._thread = threading.Thread(target=self._run, name="scoring", daemon=True)
        self._thread.start()

    async def probabilities(self, texts: list[str], threshold: Threshold = None) -> np.ndarray:
        """A `threshold` can change which window of a long post is scored."""
        size = sum(len(text) + _TEXT_OVERHEAD for text in texts)
        if size > SHORT * self._scale:
            return await self.long_work(lambda model: model.predict_proba(texts), threshold)
        return await self._wait(self._short, _Short(texts, size, threshold), MOST_SHORT)

    def long_work(self, work: Callable[[Model], object], threshold: Threshold) -> asyncio.Future:
        model, step = _at(self._model, threshold), STEP * self._scale
        request = _Long(lambda pause: work(pausing(model, step, pause)))
        return self._wait(self._long, request, MOST_LONG)

    def close(self) -> None:
        """Finish what is waiting, and end the thread."""
        self._closed = True
        self._arrived.set()
        self._thread.join()

    def _wait(self, queue: deque, request: _Short | _Long, most: int) -> asyncio.Future:
        if len(queue) >= most and sum(not each.result.cancelled() for each in queue.copy()) >= most:
            raise busy()
        queue.append(request)
        self._arrived.set()
        return asyncio.wrap_future(request.result)

    def _run(self) -> None:
        while self._short or self._long or not self._closed:
            if self._long:
                self._long[0].take_turn()
                if self._long[0].ended:
                    self._long.popleft()
                else:
                    self._long.rotate(-1)
            if self._short:
                self._score_batch()
            elif not (self._long or self._closed):
                self._arrived.wait()
                self._arrived.clear()

    def _score_batch(self) -> None:
        sizes = [0 if each.result.cancelled() else each.size for each in self._short.copy()]
        count = next(chunks(sizes, len(sizes), BATCH * self._scale)).stop
        taken = [self._short.popleft() for _ in range(count)]
        if batch := [request for request in taken if not request.result.cancelled()]:
            self._metrics.batch_posts.observe(sum(len(request.texts) for request in batch))
        for threshold in dict.fromkeys(str(request.threshold) for request in batch):
            self._score([request for request in batch if str(request.threshold) == threshold])

    def _score(self, batch: list[_Short]) -> None:
        try:
            model = _at(self._model, batch[0].threshold)
            scores = model.predict_proba([text for each in batch for text in each.texts])
        except Exception as error:
            if len(batch) == 1:
                _settle(batch[0].result, error)
            else:  # so that only the request at fault fails
                for request in batch:
                    self._score([request])
            return
        bounds = pairwise(accumulate((len(request.texts) for request in batch), initial=0))
        for request, (start, end) in zip(batch, bounds, strict=True):
            _settle(request.result, scores[start:end])


class Service:
    def __init__(self, model: Model, fingerprint: str) -> None:
        self.description, self.fingerprint = model.description, fingerprint
        self.attributes = attribute_classes(model.description)
        self.metrics = Metrics(model, fingerprint)
        self.queue = ScoringQueue(model, self.metrics)
