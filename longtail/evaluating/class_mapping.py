"""Matching a file's labels to a model's classes."""

from collections.abc import Sequence

from longtail.corpora.classes import label_key
from longtail.corpora.label_schemes import LabelScheme
from longtail.runtime.errors import LongtailError
from longtail.scoring.folder import Description


def scheme_for(labels: Sequence[str], model: Description) -> tuple[LabelScheme, dict[str, int]]:
    """The classes to score in, and each label's index among them.

    A label is one of the model's classes, or several with commas between, of which any is right.
    A class that no label allows is a class of its own, so answering it is always a mistake.
    """
    index = {label_key(name): number for number, name in enumerate(model.classes)}
    allowed = {}
    for label in labels:
        names = [label] if label_key(label) in index else label.split(",")
        if not all(label_key(name) in index for name in names):
            raise LongtailError(
                f"the label {label[:40]!r} is not among the model's classes, "
                f"{', '.join(map(repr, model.classes))}; give each label a class, or several with "
                f"commas between, with data.label_map (as in {label[:40]}=CLASS)"
            )
        allowed[label] = tuple(sorted({index[label_key(name)] for name in names}))
    others = {(n,) for n in index.values() if not any(n in own for own in allowed.values())}
    groups = sorted({*allowed.values(), *others})
    members = [[model.classes[number] for number in group] for group in groups]
    names = ["_or_".join(own) for own in members]
    hateful = [
        n for n, own in zip(names, members, strict=True) if set(own) & set(model.hate_classes)
    ]
    allows = [[name in own for name in model.classes] for own in members]
    return LabelScheme(names, hateful, allows), {k: groups.index(own) for k, own in allowed.items()}
