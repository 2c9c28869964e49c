"""Repeating the pseudo-labelled tweets that are likeliest to be hate."""

from math import ceil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from longtail import shards
from longtail.runtime.outputs import atomic_folder
from longtail.studies.combined.settings import Oversampling


def oversample(labelled: Path, target: Path, settings: Oversampling) -> None:
    """Copy the shards, with the top `share` of all their rows there `copies` times each."""
    hate = np.concatenate([shard["p_hate"] for shard in shards.read_shards(labelled, ["p_hate"])])
    copies = np.ones(len(hate), np.int64)
    copies[np.argsort(-hate, kind="stable")[: ceil(settings.share * len(hate))]] = settings.copies
    # A student reads its teacher's thresholds from the manifest.
    facts = {k: v for k, v in shards.read_manifest(labelled).items() if k == "thresholds"}
    sizes: list[int] = []
    with atomic_folder(target) as folder:
        for number, shard in enumerate(shards.read_shards(labelled)):
            own, copies = np.split(copies, [len(shard)])
            repeated = shard.take(np.repeat(np.arange(len(shard)), own))
            pq.write_table(repeated, folder / shards.shard_name(number), write_page_checksum=True)
            sizes.append(len(repeated))
        shards.write_manifest(folder, sizes, **facts)
