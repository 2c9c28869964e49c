"""Label the pool with the teacher, if a student will learn from it."""

import shutil
from pathlib import Path

import pyarrow as pa

from longtail.core import shards
from longtail.core.files import (
    atomic_folder,
    files_fingerprint,
    fingerprint,
    library_fingerprint,
    write_json,
)
from longtail.core.params import Params
from longtail.core.paths import resumable_work
from longtail.core.splits import Splits
from longtail.labeller.folder import ShardFolder
from longtail.labeller.job import label_into
from longtail.labeller.settings import LabellingSettings
from longtail.models.model import Model
from longtail.training.fit import write_taught_splits
from stages.stage import run

_METRICS = ("rows", "labels", "flags", "engine", "device", "precision", "labelled_by", "agreement")


def keeping_text(shard: pa.Table) -> pa.Table:
    return shard.append_column("kept", shard.select(["text"]).to_struct_array())


def main(params: Params, out: Path) -> None:
    settings = params.get("pseudo_label", LabellingSettings)
    teacher, pool, target = out / "models/teacher", out / "data/pool", out / "data/pseudo_labels"
    if not (total := params.get("student.train", bool) and shards.read_manifest(pool)["rows"]):
        with atomic_folder(target) as folder:  # without the seconds that the teacher takes to load
            shards.write_manifest(folder, [])
        write_json(out / "metrics/pseudo_label.json", {"rows": 0})
        return
    code = library_fingerprint("core", "text", "models", "training", "labeller")
    watched = out / "data/fingerprints/teacher", pool, out / "data/inputs/engine"
    inputs = list(map(files_fingerprint, watched))
    key = fingerprint(inputs, settings.outcome(), settings.precision, code)
    with resumable_work("pseudo_labels", key) as work:
        tables = map(keeping_text, shards.read_shards(pool, ["id", "text"]))
        manifest = label_into(
            ShardFolder(work), teacher, tables, settings, total=total, overwrite=True
        )
        with atomic_folder(target) as folder:
            for file in [*work.glob(shards.PATTERN), work / shards.MANIFEST]:
                shutil.copyfile(file, folder / file.name)
            if params.get("train.teacher", object):
                model = Model.load(teacher, device=settings.device, precision=settings.precision)
                write_taught_splits(model, Splits.load(out / "data/normalised"), folder)
    facts = {name: manifest[name] for name in _METRICS if name in manifest}
    write_json(out / "metrics/pseudo_label.json", facts)


if __name__ == "__main__":
    run(main)
