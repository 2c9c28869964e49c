"""The `behaviour` block, and the texts of each behavioural test."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Discriminator, PositiveInt, Tag, field_validator

from longtail.core.console import log
from longtail.core.errors import LongtailError, UnavailableError
from longtail.core.labels import ClassName
from longtail.core.params import Settings
from longtail.core.splits import Splits
from longtail.datasets.catalogue import DATA_SETS
from longtail.datasets.downloads import SUITES, locate, public_files
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.settings import DataSettings
from longtail.evaluation.behaviour import perturbations
from longtail.evaluation.behaviour.transfer import (
    Labelled,
    OtherSet,
    in_own_classes,
    leave_out,
    load_other,
    load_own,
    offence_counts,
    read_own_set,
    read_unlabelled,
    with_certain_labels,
)
from longtail.evaluation.fitness import target_groups
from longtail.text.duplicates import seeded_rank
from longtail.text.language import ENGLISH

CHECKS = ("hatecheck", "dialect", "evasion", "transfer", "dressing", "everyday")
_A_SOURCE = "it is one of this run's sources, so it is scored as a test set"
_RETRY = "then run dvc repro --force --single-item probes, and dvc repro"
_ONLY_OWN_POSTS = {
    "sample": "the sample needs no download, and its scores say nothing about real tweets",
    **dict.fromkeys(("olid_b", "olid_c"), "its classes sort tweets that are all offensive"),
}


class Probe(NamedTuple):
    check: str
    source: str  # a data set, or HateCheck's functionality
    group: str  # a target, a dialect, a disguise or a dressing
    hateful: bool
    text: str


@dataclass
class Suite:
    probes: list[Probe] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    transfer: dict[str, Any] = field(default_factory=dict)  # each set's mapping and counts
    unavailable: list[str] = field(default_factory=list)  # checks whose files could not be fetched
    everyday: dict[str, Any] = field(default_factory=dict)  # the counts of its tweets
    dressed: str = ""  # whose posts are dressed: "hatecheck" or "test_sets"
    # For a combined model, the labels that count as offence or hate.
    offence_or_hate: list[str] = field(default_factory=list)

    def skip(self, what: str, reason: object) -> None:
        log.info("skipping %s: %s", what, reason)
        self.skipped[what] = str(reason)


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
    dressing: bool
    dressing_posts: PositiveInt
    everyday: bool
    everyday_tweets: PositiveInt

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
        checked = dict(sets)
        for name, entry in sets.items():
            if isinstance(entry, Mapping):
                checked[name] = read_own_set(name, entry)
            elif isinstance(entry, list) and "OFF" in DATA_SETS[name].classes:
                # A script that rewrites params.yaml with PyYAML turns OFF into false.
                checked[name] = ["OFF" if label is False else label for label in entry]
        return checked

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
        return {
            name: data for name, data in self.transfer.items() if isinstance(data, DataSettings)
        }


def build_probe_sets(
    settings: BehaviourSettings,
    splits: Splits,
    met: Mapping[str, Iterable[bytes]],
    mirrors: list[Path],
    sources: Sources,
    languages: Sequence[str] = (ENGLISH,),
) -> Suite:
    """Collect the probes of each check that is switched on and fits the data set and `languages`.

    `met` holds the near-duplicate keys of tweets that the models have seen. Transfer and the
    everyday test leave those tweets out, and count them under their key in `met`.
    """
    suite = Suite(offence_or_hate=splits.classes if splits.is_combined else [])
    for check in CHECKS:
        if not getattr(settings, check):
            suite.skip(check, f"behaviour.{check} turns it off")
        elif (reason := _unsuitable(check, splits, languages)) and not (
            check == "transfer" and settings.own_sets()
        ):
            suite.skip(check, reason)

    def files(check: str, *names: str) -> list[Path]:
        try:
            if check not in suite.skipped:
                return [locate(public_files()[name], mirrors) for name in names]
        except UnavailableError as error:
            suite.skip(check, f"{error}; {_RETRY}")
            suite.unavailable.append(check)
        return []

    cases = [case for path in files("hatecheck", SUITES["hatecheck"]) for case in _hatecheck(path)]
    suite.probes += cases
    certain = with_certain_labels(splits)
    if "evasion" not in suite.skipped:
        suite.probes += _evasion(_sample(certain, settings.evasion_tweets, hateful=True))
    if "dressing" not in suite.skipped:
        groups = target_groups(splits.hate_classes)
        relevant = [case for case in cases if case.group in ("", *groups)] if groups else []
        suite.dressed = "hatecheck" if relevant else "test_sets"
        posts = [(case.text, case.hateful) for case in relevant] or certain
        suite.probes += _dressing(posts, settings.dressing_posts)

    others = _other_sets(suite, settings, splits, mirrors, sources, languages)
    everyday = [read_unlabelled(path) for path in files("everyday", SUITES["everyday"])]
    leave_out([*others.values(), *everyday], met)
    for name, other in others.items():
        chosen = _sample(other.tweets, settings.transfer_tweets)
        suite.probes += [Probe("transfer", name, "", flag, text) for text, flag in chosen]
        suite.transfer[name] = other.account | {"scored": len(chosen)}
        if suite.offence_or_hate:
            entry = settings.transfer[name]
            flagged = entry if isinstance(entry, list) else other.account["should_flag"]
            suite.transfer[name]["offence_counts"] = offence_counts(flagged)
    for other in everyday:
        chosen = _sample(other.tweets, settings.everyday_tweets)
        suite.probes += [Probe("everyday", "", "", False, text) for text, _ in chosen]
        suite.everyday = other.account | {"scored": len(chosen)}

    tweets = _sets_of_tweets(splits, others)
    if not tweets and "dialect" not in suite.skipped:
        suite.skip("dialect", "no test set or transfer set is made of tweets")
    if paths := files("dialect", *perturbations.FILES):
        suite.probes += _dialect(
            perturbations.DialectModel.load(*paths), tweets, settings.dialect_tweets
        )
    return suite


def _unsuitable(check: str, splits: Splits, languages: Sequence[str]) -> str | None:
    """Why a check does not fit this run. For transfer, this concerns only the public sets."""
    if ENGLISH not in languages:
        return f"it is only for English, and the model's language is {', '.join(languages)}"
    return None if check in ("evasion", "dressing") else _ONLY_OWN_POSTS.get(splits.name)


def _sample(tweets: Labelled, size: int, hateful: bool | None = None) -> Labelled:
    """By a hash of the text, so that revisions share their sample as far as they share tweets."""
    wanted = (tweet for tweet in tweets if hateful in (None, tweet[1]))
    return sorted(wanted, key=lambda tweet: seeded_rank(tweet[0].encode(), 0))[:size]


def _hatecheck(path: Path) -> Iterator[Probe]:
    with path.open(encoding="utf-8", newline="") as stream:
        for case in csv.DictReader(stream):
            kind, target, text = case["functionality"], case["target_ident"], case["test_case"]
            yield Probe("hatecheck", kind, target, case["label_gold"] == "hateful", text.strip())


def _evasion(tweets: Labelled) -> Iterator[Probe]:
    yield from (Probe("evasion", "", perturbations.CLEAN, True, text) for text, _ in tweets)
    for kind in perturbations.DISGUISES:
        yield from (
            Probe("evasion", "", kind, True, perturbations.disguise(t, kind)) for t, _ in tweets
        )


def _dressing(posts: Labelled, size: int) -> Iterator[Probe]:
    for text, hateful in _sample(posts, size, hateful=True) + _sample(posts, size, hateful=False):
        yield Probe("dressing", "", perturbations.UNDRESSED, hateful, text)
        for kind in perturbations.DRESSINGS:
            yield Probe("dressing", "", kind, hateful, perturbations.dress(text, kind))


def _sets_of_tweets(splits: Splits, others: Mapping[str, OtherSet]) -> dict[str, Labelled]:
    sets = in_own_classes(splits)
    for name, other in others.items():
        sets.setdefault(name, other.hate_alone() if splits.is_combined else other.tweets)
    not_tweets = {name for name, data_set in DATA_SETS.items() if not data_set.of_tweets}
    return {name: tweets for name, tweets in sets.items() if name not in not_tweets}


def _dialect(
    model: perturbations.DialectModel, sets: dict[str, Labelled], size: int
) -> Iterator[Probe]:
    for name, tweets in sets.items():
        for group, texts in model.leaning([text for text, flag in tweets if not flag]).items():
            chosen = _sample([(text, False) for text in texts], size)
            yield from (Probe("dialect", name, group, False, text) for text, _ in chosen)


def _other_sets(
    suite: Suite,
    settings: BehaviourSettings,
    splits: Splits,
    mirrors: list[Path],
    sources: Sources,
    languages: Sequence[str],
) -> dict[str, OtherSet]:
    others = {}
    in_run = {DATA_SETS[name].file for name in splits.source_names if name in DATA_SETS}
    reason = _A_SOURCE if splits.is_combined else "the models were trained on its tweets"
    for name, flagged in settings.transfer.items() if "transfer" not in suite.skipped else ():
        if isinstance(flagged, DataSettings):
            others[name] = load_own(name, flagged, sources)
        elif name not in DATA_SETS:  # a set of the user's that null leaves out
            continue
        elif DATA_SETS[name].file in in_run:
            suite.skip(f"transfer to {name}", reason)
        elif flagged and (unsuitable := _unsuitable("transfer", splits, languages)):
            suite.skip(f"transfer to {name}", unsuitable)
        elif flagged:
            try:
                others[name] = load_other(name, flagged, mirrors, sources)
            except LongtailError as error:
                if not isinstance(error, UnavailableError) and DATA_SETS[name].has_text:
                    raise
                suite.skip(f"transfer to {name}", f"{error}; {_RETRY}")
    return others
