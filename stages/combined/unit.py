"""A unit's settings and result, and the data that the main pipeline's stages prepare for it."""

from pathlib import Path
from typing import Any

from longtail.analysis.metrics import rounded
from longtail.corpora.hydration.store import withdrawals_marker
from longtail.runtime.errors import not_allowed
from longtail.runtime.fingerprints import code_fingerprint, files_fingerprint
from longtail.runtime.outputs import write_json
from longtail.runtime.params import Params
from longtail.studies.combined.work import built, link
from stages import fetch, hydrate, pool, probes, split


class Unit:
    def __init__(self, out: Path, name: str) -> None:
        plan = out / f"data/plan/{name}.yaml"
        if not plan.exists():
            planned = sorted(path.stem for path in plan.parent.glob("*.yaml"))
            raise not_allowed("the unit", name, planned or ["those that configure plans; run it"])
        self.params, self.settings = Params(plan), files_fingerprint(plan)
        self.work, self.target = out / "data/work", out / f"metrics/runs/{name}.json"

    def blocks(self, *keys: str) -> list[object]:
        return [self.params.get(key, object) for key in keys]

    def data(self) -> Path:
        """A folder with `splits` and `pool`."""
        stages = (fetch, hydrate, split, pool)
        key = self.blocks("seed", "data", "fetch", "hydrate", "split", "pool", "unit.data_files")
        key.append(code_fingerprint(*(stage.__name__ for stage in stages)))
        key.append(withdrawals_marker().read_text(encoding="utf-8"))

        def build(folder: Path) -> None:
            for stage in stages:
                stage.main(self.params, folder)

        return built(self.work, "data", key, build) / "data"

    def probes(self) -> Path:
        """The file of the behavioural tests' texts."""
        data = self.data()

        def build(folder: Path) -> None:
            for name in ("splits", "pool"):
                link(folder / "data" / name, data / name)
            probes.main(self.params, folder)

        key = [data.parent.name, *self.blocks("behaviour"), code_fingerprint(probes.__name__)]
        return built(self.work, "probes", key, build) / "data/probes.json"

    def finish(self, result: dict[str, Any]) -> None:
        write_json(self.target, {"settings": self.settings, **rounded(result)})
