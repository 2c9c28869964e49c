"""How much text a shard may hold, which bounds a job's memory."""

from longtail.labelling.storage.folder import ShardFolder
from longtail.labelling.storage.labelled_shards import characters_begun_with
from longtail.scoring.long_posts import WINDOW

_FEWEST_CHARACTERS = 50_000 * WINDOW


def shard_characters(folder: ShardFolder, rows: int, *, overwrite: bool) -> float:
    """The characters at which a shard of up to `rows` ends early. Posts of a tweet's length fit.

    A job resumes with the limit that it began with, so that its shards end where they did.
    """
    begun_with = None if overwrite else characters_begun_with(folder)
    return begun_with or max(rows * WINDOW, _FEWEST_CHARACTERS)
