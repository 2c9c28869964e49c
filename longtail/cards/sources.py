"""What the card of a model that was trained on several data sets says about them."""

from collections.abc import Iterator

import numpy as np

from longtail.corpora.splits import Splits
from longtail.reporting.markdown import table

CLASSES = (
    "It sorts posts into three classes. `hate` attacks people for a group that they belong to, "
    "such as their race, religion or gender. `offensive` is any other insult, abuse or profanity, "
    "and `neither` is the rest. To catch all abuse, act on both `offensive` and `hate`."
)
OWN_CLASSES = (
    "Each set is scored in its own classes, so hate F1 and AUC are for the classes that it counts "
    "as hateful or offensive."
)
_SHARED_AUTHORS = (
    "It was trained on DynaHate, which shares authors and tactics with HateCheck. That flatters "
    "these figures, so expect lower ones on real posts."
)


def rows_by_source(splits: Splits) -> Iterator[str]:
    yield (
        "The sources disagree on what they label, so each of their classes allows one or more of "
        "the model's."
    )
    parts = [
        (splits.sources(part), part["label"].to_numpy(), splits.allowed(part))
        for part in (splits.training, splits.validation)
    ]
    rows = []
    for source in dict.fromkeys(name for names, _, _ in parts for name in names):
        for index, name in enumerate(splits.scheme(source).classes):
            # A row may allow fewer classes than its label does, if its set says more about it.
            own = [allows[(names == source) & (labels == index)] for names, labels, allows in parts]
            allowed = " or ".join(np.array(splits.classes)[np.vstack(own).any(axis=0)])
            if allowed:
                rows.append([source, name, allowed, *(f"{len(part):,}" for part in own)])
    yield table(["Source", "Its class", "Allows", "Training", "Validation"], rows)


def hatecheck_caveats(splits: Splits) -> Iterator[str]:
    if "dynahate" in splits.sources(splits.training):
        yield _SHARED_AUTHORS
