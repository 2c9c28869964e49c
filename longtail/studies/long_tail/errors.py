"""The tweets that every model gets wrong."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from longtail.studies.long_tail.results import SetResults


def always_wrong(results: SetResults, archs: Sequence[str], sources: Sequence[str]) -> pa.Table:
    """Each such tweet, with its class, its uniqueness and every answer in the matrix."""
    answers = {f"{a}-{s}": results.cells[a, s].predicted for s in sources for a in archs}
    tweets, names = results.tweets, np.array(results.classes)
    columns = {
        "set": [results.name] * len(tweets),
        "id": tweets["id"],
        "text": tweets["text"],
        "label": names[results.true],
        "uniqueness": pa.array(tweets["uniqueness"].to_numpy().round(3), from_pandas=True),
        **{model: names[predicted] for model, predicted in answers.items()},
    }
    return pa.table(columns).filter(
        np.all(np.array(list(answers.values())) != results.true, axis=0)
    )
