"""The `behaviour` block."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Discriminator, PositiveInt, Tag, field_validator

from longtail.behaviour.own_sets import read_own_set
from longtail.corpora.catalogue import DATA_SETS
from longtail.corpora.data_settings import ClassName, DataSettings
from longtail.runtime.params import Settings

# The classes to flag in a public set, or the user's own files.
TransferSet = Annotated[
    Annotated[list[ClassName] | None, Tag("public")] | Annotated[DataSettings, Tag("own")],
    Discriminator(lambda entry: "own" if isinstance(entry, DataSettings) else "public"),
]


class BehaviourSettings(Settings):
    hatecheck: bool
    dialect: bool
    dialect_tweets: PositiveInt
    evasion: bool
    evasion_tweets: PositiveInt
    transfer: dict[str, TransferSet]
    transfer_tweets: PositiveInt
    dressing: bool = False
    dressing_posts: PositiveInt = 300
    everyday: bool = False
    everyday_tweets: PositiveInt = 5000

    @field_validator("transfer", mode="before")
    @classmethod
    def _each_own_set(cls, sets: Any) -> Any:
        if not isinstance(sets, Mapping):
            return sets
        public = [name for name in DATA_SETS if name != "sample"]
        for name, entry in sets.items():
            if name not in public and not isinstance(entry, Mapping | DataSettings | None):
                raise ValueError(
                    f"{name} is no public data set; choose from {', '.join(public)}, or name your "
                    "own files, as in {path: posts.csv, hate_classes: [hate]}"
                )
        own = {n: read_own_set(n, entry) for n, entry in sets.items() if isinstance(entry, Mapping)}
        return {**sets, **own}

    @field_validator("transfer")
    @classmethod
    def _classes_fit(cls, sets: dict[str, TransferSet]) -> dict[str, TransferSet]:
        for name, flagged in sets.items():
            if isinstance(flagged, list):
                classes = dict.fromkeys(DATA_SETS[name].labels.values())
                if not set() < set(flagged) < set(classes):
                    raise ValueError(f"for {name}, list some but not all of {', '.join(classes)}")
        return sets

    def own_sets(self) -> dict[str, DataSettings]:
        """The transfer sets that are the user's own files."""
        return {name: own for name, own in self.transfer.items() if isinstance(own, DataSettings)}
