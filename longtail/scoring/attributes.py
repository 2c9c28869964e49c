"""Perspective API's attributes, each as the sum of some of a model's probabilities."""

from longtail.corpora.classes import names_hate, names_offence
from longtail.scoring.folder import Description

# OLID's levels B and C sort offensive posts by their target, and say nothing of other posts.
_TARGETS_OF_OFFENCE = {"TIN", "UNT", "IND", "GRP", "OTH"}


def attribute_classes(model: Description) -> dict[str, list[str]]:
    """The classes that make up each attribute that the model can score."""
    if _TARGETS_OF_OFFENCE.issuperset(model.classes):
        return {}
    offence = set(filter(names_offence, model.classes))
    hate = set(filter(names_hate, model.classes))
    if hate:  # then any other flagged class is a kind of hate, such as "both" in Zhang's sets
        hate |= set(model.hate_classes) - offence
    members = {"TOXICITY": hate | offence | set(model.hate_classes), "IDENTITY_ATTACK": hate}
    return {
        attribute: [name for name in model.classes if name in own]
        for attribute, own in members.items()
        if 0 < len(own) < len(model.classes)  # the sum of every class is always 1
    }
