"""Compare `longtail suggest` with labelling at random, where 3% of posts are hateful.

    python -m benchmarks.active_learning docs/learning_curves.png

Each seed thins a set's hateful training posts to 3%, and starts both arms from the same 200 labels.
One arm then labels 100 suggested posts at a time, with a `linear` model retrained after each. The
other labels random posts. The score is average precision on the set's whole test part.
"""

import argparse
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from sklearn.metrics import average_precision_score

from benchmarks.labelled_sets import HATEFUL, Posts, training_and_test
from longtail.active_learning import suggest
from longtail.api import fit_posts, read_settings
from longtail.datasets.annotations import Tweet
from longtail.datasets.gold import TRAINING
from longtail.models.model import Model
from longtail.reports.plots import PALETTE, picture
from longtail.text.duplicates import near_duplicate_key

SETS = {"edos": "EDOS", "davidson": "Davidson"}
PREVALENCE, FIRST, ROUND = 0.03, 200, 100
SIZES = {"suggested": [200, 300, 400, 500, 600, 700, 800], "random": [200, 600, 1000, 2000, 3000]}


def thinned(posts: Posts, seed: int) -> Posts:
    """In a random order, in which the first posts have their exact share of hate."""
    random, hateful = np.random.default_rng(seed), posts.labels == HATEFUL
    others = random.permutation(np.flatnonzero(~hateful))
    kept = round(len(others) * PREVALENCE / (1 - PREVALENCE))
    hate, first = random.permutation(np.flatnonzero(hateful))[:kept], round(FIRST * PREVALENCE)
    rest = random.permutation(np.r_[hate[first:], others[FIRST - first :]])
    return posts.take(np.r_[hate[:first], others[: FIRST - first], rest])


def fitted(posts: Posts, picked: Collection[int] = ()) -> Model:
    """As in a project, the rows that a model `picked` are only for training."""
    rows = enumerate(zip(*posts, strict=True))
    tweets = [Tweet("", text, label, training_only=n in picked) for n, (text, label) in rows]
    return fit_posts({TRAINING: tweets}, read_settings("linear", {}))


def models(arm: str, pool: Posts, seed: int) -> Iterator[Model]:
    rows, picked = np.arange(FIRST), set[int]()
    table = pa.table({"id": list(map(str, range(len(pool.texts)))), "text": list(pool.texts)})
    for size in SIZES[arm]:
        model = fitted(pool.take(rows if arm == "suggested" else np.arange(size)), picked)
        yield model
        if arm == "suggested" and size < SIZES[arm][-1]:
            labelled = set(map(near_duplicate_key, pool.texts[rows]))
            chosen, _ = suggest(model, [table], ROUND, labelled, seed=seed)
            picked.update(len(rows) + np.flatnonzero(chosen["selection"].to_numpy() == "uncertain"))
            rows = np.r_[rows, chosen["id"].cast(pa.int64())]


def average_precision(model: Model, test: Posts) -> float:
    found = model.predict_proba(test.texts)[:, list(model.classes_).index(HATEFUL)]
    return float(average_precision_score(test.labels == HATEFUL, found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    title = f"Labels and what they buy, where 3% of posts are hateful ({arguments.seeds} seeds)"
    with picture(arguments.picture, title, 1, len(SETS)) as grid:
        for axes, name in zip(grid.flat, SETS, strict=True):
            training, test = training_and_test(name)
            for (arm, sizes), colour in zip(SIZES.items(), PALETTE, strict=False):
                runs = (models(arm, thinned(training, s), s) for s in range(arguments.seeds))
                scores = np.array([[average_precision(m, test) for m in run] for run in runs])
                for size, own in zip(sizes, scores.T, strict=True):
                    print(f"{name} {arm} {size}: {own.mean():.3f} {own.round(3)}", flush=True)
                axes.plot(sizes, scores.mean(axis=0), "o-", color=colour, label=f"{arm}, mean")
                axes.fill_between(
                    sizes, scores.min(0), scores.max(0), color=colour, alpha=0.15, lw=0
                )
            axes.set(
                title=SETS[name], xlabel="Labels, with the first 200", ylabel="Average precision"
            )
            axes.legend(title="Bands span the seeds", loc="lower right")


if __name__ == "__main__":
    main()
