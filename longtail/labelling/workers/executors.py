"""Starting a job's workers, and running its tasks on them in order."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from longtail.labelling.settings import LabellingSettings
from longtail.labelling.workers import ray_actors
from longtail.labelling.workers.labeller import Labeller, Placement, Scores, WorkerConfig
from longtail.labelling.workers.layout import local_layout, ray_layout
from longtail.labelling.workers.pool import Worker, WorkerPool, ordered_map
from longtail.labelling.workers.processes import ProcessWorker
from longtail.runtime.chunks import chunks
from longtail.runtime.console import log
from longtail.scoring.long_posts import WINDOW

# Tweets in a task: enough for batches of equal length, few enough to show progress.
TASK_ROWS = {"cpu": 2048, "cuda": 16_384}
_LONG_JOB = 8000  # tweets from which converting an encoder pays for itself


@dataclass(frozen=True)
class Executor:
    placement: Placement
    score: Callable[[Iterable[list[str]]], Iterator[Scores]]  # a result for each task, in order

    @property
    def task_rows(self) -> int:
        return TASK_ROWS[self.placement.device]

    def task_slices(self, lengths: Iterable[int]) -> Iterator[slice]:
        """Where to cut texts of these lengths into tasks, which hold fewer of them if long."""
        return chunks(lengths, self.task_rows, self.task_rows * WINDOW)


@contextmanager
def executor(
    settings: LabellingSettings, assignment: WorkerConfig, rows: int | None
) -> Iterator[Executor]:
    """Workers for about `rows` tweets. The device in `assignment` may be `auto`."""
    config = replace(assignment, long_job=rows is None or rows >= _LONG_JOB)
    with ExitStack() as stack:
        start: Callable[[WorkerConfig], Worker]
        if settings.executor == "ray":
            machines = stack.enter_context(ray_actors.connected(settings.address))
            layout = ray_layout(settings, config, machines)
            start = partial(ray_actors.RayWorker, models=ray_actors.send_models(config))
        else:
            layout = local_layout(settings, config, rows)
            if len(layout.devices) == 1 and not layout.readers:
                yield _in_this_process(Labeller(replace(config, device=layout.devices[0])))
                return
            start = ProcessWorker
        configs = [replace(config, device=d, threads=layout.threads) for d in layout.devices]
        # A GPU would be idle while its next task is sent. A CPU's tasks take far longer than that.
        depth = 2 if layout.readers else 1
        workers = WorkerPool(lambda index: start(configs[index]), len(configs), depth)
        stack.callback(workers.stop)
        reader_config = replace(config, device="cpu", precision="fp32", threads=1, long_job=False)
        readers = WorkerPool(lambda _: start(reader_config), layout.readers)
        stack.callback(readers.stop)
        log.info("starting %d workers", workers.size)
        placement = workers.ready()
        if readers.size:
            readers.ready()

        def score(texts: list[str]) -> Scores:
            if readers.size:
                return workers.call("run", readers.call("prepare", texts))
            return workers.call("label", texts)

        threads = depth * workers.size + readers.size
        yield Executor(placement, lambda tasks: ordered_map(score, tasks, threads))


def _in_this_process(labeller: Labeller) -> Executor:
    def score(tasks: Iterable[list[str]]) -> Iterator[Scores]:
        return map(labeller.run, ordered_map(labeller.prepare, tasks, 1))

    return Executor(labeller.placement(), score)
