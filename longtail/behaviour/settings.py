"""The `behaviour` block."""

from pydantic import PositiveInt, field_validator

from longtail.corpora.catalogue import DATA_SETS
from longtail.corpora.data_settings import ClassName
from longtail.runtime.params import Settings


class BehaviourSettings(Settings):
    hatecheck: bool
    dialect: bool
    dialect_tweets: PositiveInt
    evasion: bool
    evasion_tweets: PositiveInt
    transfer: dict[str, list[ClassName] | None]
    transfer_tweets: PositiveInt
    dressing: bool = False
    dressing_posts: PositiveInt = 300
    everyday: bool = False
    everyday_tweets: PositiveInt = 5000

    @field_validator("transfer")
    @classmethod
    def _in_catalogue(cls, sets: dict[str, list[str] | None]) -> dict[str, list[str] | None]:
        for name, flagged in sets.items():
            if name not in (public := [other for other in DATA_SETS if other != "sample"]):
                raise ValueError(f"{name} is no public data set; choose from {', '.join(public)}")
            classes = dict.fromkeys(DATA_SETS[name].labels.values())
            if flagged is not None and not set() < set(flagged) < set(classes):
                raise ValueError(f"for {name}, list some but not all of {', '.join(classes)}")
        return sets
