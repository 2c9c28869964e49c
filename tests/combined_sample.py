"""A combined set made of the bundled sample, for quick runs that download nothing."""

import csv

from tests.building import sample_rows

ALLOWS = {
    "forum": {"hate": ["hate"], "offensive": ["offensive"], "neither": ["neither"]},
    "chat": {"hateful": ["hate"], "other": ["neither", "offensive"]},
    "reviews": {"rude": ["offensive", "hate"], "polite": ["neither"]},
}


def true_class(row):
    """The sample has no hate, so the insults that hold "the" stand in for it."""
    if row["label"] == "NOT":
        return "neither"
    return "hate" if "the" in row["text"].lower().split() else "offensive"


def combined_sample(folder, left_out=()):
    """Write a file for each source in ALLOWS, and give the changes to params that train on them.

    Each source gives a test set of its name. Those in `left_out` get use: test, and so also give
    one named NAME_validation.
    """
    folder.mkdir(parents=True, exist_ok=True)
    sources = {}
    for number, (name, allows) in enumerate(ALLOWS.items()):
        label_of = {allowed: label for label in allows for allowed in allows[label]}
        rows = sample_rows()[number :: len(ALLOWS)]
        path = folder / f"{name}.csv"
        with path.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(["id", "text", "label"])
            writer.writerows([row["id"], row["text"], label_of[true_class(row)]] for row in rows)
        use = "test" if name in left_out else "train"
        sources[name] = {"path": str(path), "allows": allows, "limit": None, "use": use}
    return {
        "data.name": "combined",
        "data.sources": sources,
        "split.validation": 0.2,
        "split.test": 0.2,
        "pool.name": "sample",
        # These read public files.
        "behaviour.hatecheck": False,
        "behaviour.everyday": False,
        "behaviour.dialect": False,
        "behaviour.transfer": {},
    }
