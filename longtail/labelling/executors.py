"""Deciding how many workers a job gets and where, and running its tasks on them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from longtail import architectures, hardware
from longtail.labelling import cluster
from longtail.labelling.crew import Crew, Worker, in_order
from longtail.labelling.labeller import Assignment, Labeller, Placement, Scores
from longtail.labelling.processes import ProcessWorker
from longtail.labelling.settings import LabellingSettings
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.scoring.folder import read_description

# Tweets in a task: enough for batches of equal length, few enough to show progress.
TASK_ROWS = {"cpu": 2048, "cuda": 16_384}
# Cores that a CPU worker gets. Batches of tweets are too small to keep more of them busy.
_GROUP = 4
# Processes that normalise and tokenise for each GPU. As threads they would hold Python's lock
# just when the worker needs it to launch kernels.
_READERS = 6
_LONG_JOB = 8000  # tweets from which converting an encoder pays for itself


@dataclass(frozen=True)
class Executor:
    placement: Placement
    score: Callable[[Iterable[list[str]]], Iterator[Scores]]  # a result for each task, in order

    @property
    def task_rows(self) -> int:
        return TASK_ROWS[self.placement.device]


@dataclass(frozen=True)
class Staffing:
    devices: list[str]  # one for each worker
    threads: int
    readers: int


def staffing(
    device: str, workers: int | str, cores: list[int], gpus: int, in_python: bool
) -> Staffing:
    """Share out machines with `cores` each. A model that runs `in_python` uses a single core."""
    if device != "cpu":
        size = workers if isinstance(workers, int) else gpus
        devices = [f"cuda:{n % gpus}" if device == "cuda" else device for n in range(size)]
        return Staffing(devices, 1, max(0, min(_READERS * size, sum(cores) - size - 1)))
    threads = 1 if in_python else min(_GROUP, *cores)
    if not isinstance(workers, int):
        return Staffing(["cpu"] * sum(count // threads for count in cores), threads, 0)
    fitting = (n for n in range(max(cores), 0, -1) if sum(c // n for c in cores) >= workers)
    return Staffing(["cpu"] * workers, next(fitting, 1), 0)


def local_cores() -> int:
    """The cores that this process may use: fewer under Slurm, taskset or OMP_NUM_THREADS."""
    import torch

    return torch.get_num_threads()


@contextmanager
def executor(
    settings: LabellingSettings, assignment: Assignment, rows: int | None
) -> Iterator[Executor]:
    """Workers for `assignment`, whose device may be `auto`, and for about `rows` tweets."""
    in_python = read_description(assignment.model).arch in architectures.ESTIMATORS
    assignment = replace(assignment, long_job=rows is None or rows >= _LONG_JOB)
    with ExitStack() as stack:
        start: Callable[[Assignment], Worker]
        if settings.executor == "ray":
            machines = stack.enter_context(cluster.connected(settings.address))
            staff = _ray_staffing(settings, assignment.device, machines, in_python)
            models = cluster.send_models(assignment)
            start = partial(cluster.RayWorker, models=models)
        else:
            staff = _local_staffing(settings, assignment, rows, in_python)
            if len(staff.devices) == 1 and not staff.readers:
                yield _in_this_process(Labeller(replace(assignment, device=staff.devices[0])))
                return
            start = ProcessWorker
        own = [replace(assignment, device=d, threads=staff.threads) for d in staff.devices]
        workers = Crew(lambda place: start(own[place]), len(own))
        stack.callback(workers.stop)
        reading = Assignment(assignment.model, "cpu", "fp32", threads=1)
        readers = Crew(lambda _: start(reading), staff.readers)
        stack.callback(readers.stop)
        log.info("starting %d workers", workers.size)
        placement = workers.ready()
        if readers.size:
            readers.ready()

        def score(texts: list[str]) -> Scores:
            if readers.size:
                return workers.call("run", readers.call("prepare", texts))
            return workers.call("label", texts)

        threads = workers.size + readers.size
        yield Executor(placement, lambda tasks: in_order(score, tasks, threads))


def _in_this_process(labeller: Labeller) -> Executor:
    def score(tasks: Iterable[list[str]]) -> Iterator[Scores]:
        return map(labeller.run, in_order(labeller.prepare, tasks, 1))

    return Executor(labeller.placement(), score)


def _local_staffing(
    settings: LabellingSettings, assignment: Assignment, rows: int | None, in_python: bool
) -> Staffing:
    import torch

    device = "cpu" if in_python else hardware.choose(assignment.device, assignment.precision)[0]
    gpus = torch.cuda.device_count() if device == "cuda" else 1
    workers = settings.workers
    # Starting a process takes seconds, which a small job would not win back.
    small = rows is not None and rows < (100_000 if in_python or device != "cpu" else 5000)
    if small and workers == "auto":
        return Staffing([device], local_cores(), 0)
    return staffing(device, workers, [local_cores()], gpus, in_python)


def _ray_staffing(
    settings: LabellingSettings, device: str, machines: list[dict[str, float]], in_python: bool
) -> Staffing:
    cores = [int(machine["CPU"]) for machine in machines if machine.get("CPU", 0) >= 1]
    gpus = int(sum(machine.get("GPU", 0) for machine in machines))
    on_gpus = device == "cuda" or (device == "auto" and gpus > 0 and not in_python)
    room, kind = (gpus, "GPUs") if on_gpus else (sum(cores), "cores")
    if room < (wanted := 1 if settings.workers == "auto" else settings.workers):
        raise LongtailError(
            f"Ray has {room} {kind}, and the job needs {wanted}; add machines, or change the "
            "device or the number of workers"
        )
    staff = staffing("cuda" if on_gpus else "cpu", settings.workers, cores, gpus, in_python)
    # An actor sees only the GPU that Ray gives it.
    return replace(staff, devices=[name.partition(":")[0] for name in staff.devices])
