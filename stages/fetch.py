"""Gather the raw files of the data set and the pool, checking each one's SHA-256."""

import shutil
from pathlib import Path

from longtail.core.files import atomic_folder, write_json
from longtail.core.params import Params
from longtail.datasets.downloads import SUITES, FetchSettings, locate, locate_suites, public_files
from longtail.datasets.settings import DataSettings, PoolSettings
from longtail.text.language import ENGLISH
from stages.stage import run

BUNDLED = Path(__file__).parents[1] / "data"


def wanted_suites(params: Params, data: DataSettings, pool: PoolSettings) -> list[str]:
    """A run on the user's own files downloads a suite only if it will test on it."""
    if not data.is_combined and not pool.bars_suites(data.name):
        return []
    downloads = public_files().keys() & {*data.catalogue_files(), *pool.catalogue_files()}
    english = ENGLISH in data.languages
    return [n for n in SUITES if downloads or (english and params.get(f"behaviour.{n}", bool))]


def main(params: Params, out: Path) -> None:
    data = params.get("data", DataSettings)
    pool = params.get("pool", PoolSettings).resolved(data.name)
    mirrors = params.get("fetch", FetchSettings).mirror_folders()
    public = public_files()
    wanted = {"gold": data.catalogue_files(), "pool": pool.catalogue_files()}
    copies = {
        name: locate(public[name], mirrors) if name in public else BUNDLED / name
        for name in wanted["gold"] + wanted["pool"]
    }
    suites = locate_suites(wanted_suites(params, data, pool), mirrors)
    for part, bars in {"gold": data.is_combined, "pool": pool.bars_suites(data.name)}.items():
        wanted[part] += [name for name in suites if bars and name not in wanted[part]]
    copies |= suites
    with atomic_folder(out / "data/raw") as raw:
        for part, names in wanted.items():
            write_json(raw / part / "files.json", names)
            for name in names:
                (raw / part / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(copies[name], raw / part / name)


if __name__ == "__main__":
    run(main)
