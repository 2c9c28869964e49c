"""The thread that runs the model, and its two queues.

Short requests that wait together share a batch. Long ones go one at a time, and pause for a batch
of short ones every few hundredths of a second, so that neither kind can shut the other out.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np

from longtail.runtime.chunks import chunks
from longtail.scoring.model import Model
from longtail.serving.metrics import Metrics
from longtail.serving.pausing import pausing
from longtail.serving.refusals import busy

SHORT = 2000  # characters in a request, and in one step of a long request
BATCH = 8000  # characters, which is some 64 tweets
MOST_SHORT, MOST_LONG = 256, 16  # requests that may wait
_ON_A_GPU = 16  # times as many characters in each of those
_TEXT_OVERHEAD = 16  # characters; even an empty text takes time
_TURN_SECONDS = 0.02  # of long work between two batches of short requests


@dataclass
class _Short:
    texts: list[str]
    size: int
    threshold: float | None
    result: Future[np.ndarray] = field(default_factory=Future)


@dataclass
class _Long:
    work: Callable[[Model], object]
    result: Future = field(default_factory=Future)


def _at(model: Model, threshold: float | None) -> Model:
    return model if threshold is None else model.with_threshold(threshold)


class ScoringQueue:
    def __init__(self, model: Model, metrics: Metrics) -> None:
        self._scale = 1 if model.device == "cpu" else _ON_A_GPU
        self._model, self._pausing = model, pausing(model, SHORT * self._scale, self._pause)
        self._short, self._long = deque[_Short](), deque[_Long]()
        self._arrived = threading.Event()
        self._closed, self._turn_ends = False, 0.0
        self._metrics = metrics
        metrics.waiting.labels("short").set_function(self._short.__len__)
        metrics.waiting.labels("long").set_function(self._long.__len__)
        self._thread = threading.Thread(target=self._run, name="scoring", daemon=True)
        self._thread.start()

    async def probabilities(self, texts: list[str], threshold: float | None = None) -> np.ndarray:
        """A `threshold` can change which window of a long post is scored."""
        size = sum(len(text) + _TEXT_OVERHEAD for text in texts)
        if size > SHORT * self._scale:
            return await self.long_work(lambda model: _at(model, threshold).predict_proba(texts))
        return await self._wait(self._short, _Short(texts, size, threshold), MOST_SHORT)

    def long_work(self, work: Callable[[Model], object]) -> asyncio.Future:
        return self._wait(self._long, _Long(work), MOST_LONG)

    def close(self) -> None:
        """Finish what is waiting, and end the thread."""
        self._closed = True
        self._arrived.set()
        self._thread.join()

    def _wait(self, queue: deque, request: _Short | _Long, most: int) -> asyncio.Future:
        if len(queue) >= most:
            raise busy()
        request.result.set_running_or_notify_cancel()  # a cancelled handler must not cancel it
        queue.append(request)
        self._arrived.set()
        return asyncio.wrap_future(request.result)

    def _run(self) -> None:
        while self._short or self._long or not self._closed:
            if self._long:
                self._work(self._long.popleft())
            elif self._short:
                self._score_batch()
            else:
                self._arrived.wait()
                self._arrived.clear()

    def _work(self, request: _Long) -> None:
        try:
            request.result.set_result(request.work(self._pausing))
        except Exception as error:
            request.result.set_exception(error)

    def _pause(self) -> None:
        if self._short and time.monotonic() >= self._turn_ends:
            self._score_batch()
            self._turn_ends = time.monotonic() + _TURN_SECONDS

    def _score_batch(self) -> None:
        sizes = [request.size for request in self._short.copy()]
        count = next(chunks(sizes, len(sizes), BATCH * self._scale)).stop
        batch = [self._short.popleft() for _ in range(count)]
        self._metrics.batch_posts.observe(sum(len(request.texts) for request in batch))
        for threshold in dict.fromkeys(request.threshold for request in batch):
            self._score([request for request in batch if request.threshold == threshold])

    def _score(self, batch: list[_Short]) -> None:
        try:
            model = _at(self._model, batch[0].threshold)
            found = model.predict_proba([text for each in batch for text in each.texts])
        except Exception as error:
            if len(batch) == 1:
                batch[0].result.set_exception(error)
            else:  # so that only the request at fault fails
                for request in batch:
                    self._score([request])
            return
        bounds = pairwise(accumulate((len(request.texts) for request in batch), initial=0))
        for request, (start, end) in zip(batch, bounds, strict=True):
            request.result.set_result(found[start:end])
