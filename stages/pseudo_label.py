"""Label the pool with the teacher."""

import shutil
from pathlib import Path

import pyarrow as pa

from longtail.runtime.fingerprints import code_fingerprint, files_fingerprint, fingerprint
from longtail.runtime.locations import files_under, resumable_work
from longtail.runtime.outputs import read_json, whole_folder, write_json
from longtail.runtime.params import Params
from longtail.scoring.labelling import label_into
from longtail.scoring.model import Model
from longtail.scoring.settings import ScoringSettings
from longtail.shards import read_manifest, read_shards
from stages.stage import run


def keeping_text(shard: pa.Table) -> pa.Table:
    return shard.append_column("kept", shard.select(["text"]).to_struct_array())


def main(params: Params, out: Path) -> None:
    settings = params.get("pseudo_label", ScoringSettings)
    teacher, pool, target = out / "models/teacher", out / "data/pool", out / "data/pseudo_labels"
    model = Model.load(teacher, device=settings.device, precision=settings.precision)
    identity = files_fingerprint(teacher)
    code = code_fingerprint(label_into.__module__), read_json(out / "data/recipes/teacher.json")
    key = fingerprint(identity, files_fingerprint(pool), model.device, model.precision, code)
    with resumable_work("pseudo_labels", key) as work:
        shards = map(keeping_text, read_shards(pool))
        label_into(work, model, identity, shards, total=read_manifest(pool)["rows"], overwrite=True)
        with whole_folder(target) as folder:
            for file in files_under(work):
                shutil.copyfile(file, folder / file.name)
    manifest = read_manifest(target)
    facts = {name: manifest[name] for name in ("rows", "labels", "device", "precision")}
    write_json(out / "metrics/pseudo_label.json", facts)


if __name__ == "__main__":
    run(main)
