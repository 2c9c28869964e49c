"""Deciding how many workers a job gets, on which devices, and with how many threads."""

from dataclasses import dataclass, replace

from longtail import hardware
from longtail.labelling.settings import LabellingSettings
from longtail.labelling.workers.labeller import WorkerConfig
from longtail.runtime.errors import LongtailError
from longtail.scoring.folder import read_description

# An encoder's worker scores a batch on each of its cores. More than this would queue for the GIL.
_CORES_PER_WORKER = 4
# As threads of a GPU's worker, readers would hold the GIL just when it has kernels to launch.
# This many give several times what a GPU can score, and each takes memory and time to start.
_READERS_PER_GPU = 16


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


def local_cores() -> int:
    """The cores that this process may use: fewer under Slurm, taskset or OMP_NUM_THREADS."""
    import torch

    return torch.get_num_threads()


def local_layout(
    settings: LabellingSettings, config: WorkerConfig, rows: int | None
) -> WorkerLayout:
    """The layout on this machine, for about `rows` tweets."""
    import torch

    is_network, in_python = _kind_of_model(config)
    device = hardware.choose(config.device, config.precision)[0] if is_network else "cpu"
    gpus = torch.cuda.device_count() if device == "cuda" else 1
    # Starting a process takes seconds, which a small job would not win back.
    small = rows is not None and rows < (100_000 if in_python or device != "cpu" else 5000)
    if small and settings.workers == "auto":
        return WorkerLayout([device], local_cores(), 0)
    return worker_layout(device, settings.workers, [local_cores()], gpus, in_python)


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
