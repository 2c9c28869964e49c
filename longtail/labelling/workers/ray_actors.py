"""Workers that are Ray actors. They get the models through Ray, and need no shared storage."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from longtail.labelling.storage.archives import pack, unpack
from longtail.labelling.workers.labeller import Labeller, WorkerConfig
from longtail.labelling.workers.pool import WorkerLostError
from longtail.runtime.errors import LongtailError, first_line


@contextmanager
def connected(address: str) -> Iterator[list[dict[str, float]]]:
    """Join the cluster at `address`, or start a `local` one, and give each machine's resources."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # or a late thread could start a Ray of its own
    if address == "local":
        # Despite its name, this keeps Ray to loopback on any system. It is read on import.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray

    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address == "local":
            # Ray 2.61 has no setting that stops this process, which actors do not need. Even with
            # the dashboard and usage reports off, it runs `UsageStatsHead`, and that queries three
            # clouds' metadata services before it looks at whether reports are wanted.
            with patch("ray._private.node.Node.start_api_server"):
                ray.init(address, include_dashboard=False, **options)
        else:
            ray.init(address, **options)
    except (OSError, ValueError, RuntimeError) as error:
        raise LongtailError(
            f"cannot reach Ray at {address} ({first_line(error)}); start it with `ray start`, or "
            "set the address to local"
        ) from None
    try:
        yield [node["Resources"] for node in ray.nodes() if node["Alive"]]
    finally:
        ray.shutdown()


def send_models(assignment: WorkerConfig) -> list[Any]:
    """References to the teacher's folder and the engine's, which every worker will fetch."""
    import ray

    return [folder and ray.put(pack(folder)) for folder in (assignment.model, assignment.engine)]


class _Actor:
    def __init__(self, config: WorkerConfig, models: list[Any]) -> None:
        self._config, self._models = config, models
        self._labeller: Labeller | None = None

    def call(self, method: str, *arguments: object) -> Any:
        try:
            self._labeller = self._labeller or self._load()
            return getattr(self._labeller, method)(*arguments)
        except (LongtailError, OSError) as error:
            return error  # raised, it would arrive wrapped in a traceback

    def _load(self) -> Labeller:
        import ray

        with tempfile.TemporaryDirectory() as scratch:
            model, engine = (
                packed and unpack(ray.get(packed), Path(scratch, str(number)))
                for number, packed in enumerate(self._models)
            )
            return Labeller(replace(self._config, model=model, engine=engine))


class RayWorker:
    def __init__(self, assignment: WorkerConfig, models: list[Any]) -> None:
        import ray

        needs = {"num_cpus": assignment.threads, "num_gpus": int(assignment.device == "cuda")}
        self._actor: Any = ray.remote(_Actor).options(**needs).remote(assignment, models)

    def call(self, method: str, *arguments: object) -> Any:
        import ray
        from ray.exceptions import OutOfMemoryError, RayActorError

        try:
            answer = ray.get(self._actor.call.remote(method, *arguments))
        except (RayActorError, OutOfMemoryError) as error:
            raise WorkerLostError(str(error).strip().splitlines()[-1]) from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        import ray

        ray.kill(self._actor)
