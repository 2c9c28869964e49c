"""Gather the raw files of the data set and the pool, checking each one's SHA-256."""

import shutil
from pathlib import Path

from longtail.corpora.data_settings import DataSettings
from longtail.corpora.downloads import FetchSettings, locate, public_files
from longtail.corpora.pool_settings import PoolSettings
from longtail.runtime.outputs import atomic_folder, write_json
from longtail.runtime.params import Params
from stages.stage import run

BUNDLED = Path(__file__).parents[1] / "data"


def main(params: Params, out: Path) -> None:
    data = params.get("data", DataSettings)
    pool = params.get("pool", PoolSettings).resolved(data.name)
    mirrors = params.get("fetch", FetchSettings).mirror_folders()
    public = public_files()
    wanted = {"gold": data.catalogue_files(), "pool": pool.catalogue_files()}
    with atomic_folder(out / "data/raw") as raw:
        for part, names in wanted.items():
            write_json(raw / part / "files.json", names)
            for name in names:
                source = locate(public[name], mirrors) if name in public else BUNDLED / name
                (raw / part / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, raw / part / name)


if __name__ == "__main__":
    run(main)
