"""What Slurm and torchrun say about the processes that train together."""

import os

from lightning_fabric.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)

from longtail.runtime.errors import LongtailError

_FIRST_SPECIAL_STEP = 0xFFFFFFF0  # Slurm numbers a batch script and salloc's shell above this


def _job_shell() -> bool:
    """Whether this runs in the shell of sbatch or salloc, which have SLURM_NTASKS without srun."""
    step = int(os.environ.get("SLURM_STEP_ID", _FIRST_SPECIAL_STEP))
    return "SLURM_JOB_ID" in os.environ and not 0 <= step < _FIRST_SPECIAL_STEP


def launch(devices: int) -> tuple[int, ClusterEnvironment]:
    """The number of machines, and who starts the `devices` processes on each."""
    launcher: ClusterEnvironment
    if TorchElasticEnvironment.detect():
        machines, launcher = int(os.environ.get("GROUP_WORLD_SIZE", 1)), TorchElasticEnvironment()
    elif SLURMEnvironment.detect() and int(os.environ["SLURM_NTASKS"]) > 1 and not _job_shell():
        machines = int(os.environ.get("SLURM_NNODES", 1))
        launcher = SLURMEnvironment(auto_requeue=False)  # the checkpoints are longtail's own
    else:
        # Left to itself in a Slurm job, Lightning would start no other process. It would train on
        # one process's share of the rows, or wait for peers that nobody started.
        return 1, LightningEnvironment()
    if launcher.world_size() != machines * devices:
        raise LongtailError(
            f"{launcher.world_size()} processes were started on {machines} machines, but "
            f"train.devices comes to {devices}; start that many on each"
        )
    return machines, launcher
