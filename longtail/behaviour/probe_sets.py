"""The texts of every behavioural test, or the reason why a test does not apply."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from longtail.behaviour import dialect, evasion
from longtail.behaviour.probe import Probe
from longtail.behaviour.settings import BehaviourSettings
from longtail.behaviour.transfer import Labelled, OtherSet, leave_out, load_other
from longtail.corpora.catalogue import DATA_SETS
from longtail.corpora.downloads import locate, public_files
from longtail.corpora.hydration.settings import Sources
from longtail.corpora.near_duplicates import seeded_rank
from longtail.corpora.splits import Splits
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError, UnavailableError

CHECKS = ("hatecheck", "dialect", "evasion", "transfer")
HATECHECK = "hatecheck/test_suite_cases.csv"
_RETRY = "then run dvc repro --force --single-item probes, and dvc repro"
_ONLY_EVASION = {
    "sample": "the sample needs no download, and its scores say nothing about real tweets",
    **dict.fromkeys(("olid_b", "olid_c"), "its classes sort tweets that are all offensive"),
}


@dataclass
class Suite:
    probes: list[Probe] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    transfer: dict[str, Any] = field(default_factory=dict)  # each set's mapping and counts
    unavailable: list[str] = field(default_factory=list)  # checks whose files could not be fetched

    def skip(self, what: str, reason: object) -> None:
        log.info("skipping %s: %s", what, reason)
        self.skipped[what] = str(reason)


def build_probe_sets(
    settings: BehaviourSettings,
    splits: Splits,
    met: Mapping[str, Iterable[bytes]],
    mirrors: list[Path],
    sources: Sources,
) -> Suite:
    """Collect the probes of each check that is switched on and fits the data set.

    `met` holds the near-duplicate keys of tweets that the models have seen. Transfer leaves those
    tweets out, and counts them under their key in `met`.
    """
    suite, hate = Suite(), [splits.classes.index(name) for name in splits.hate_classes]
    tests = {
        name: [(row["text"], row["label"] in hate) for row in table.to_pylist()]
        for name, table in splits.tests.items()
    }
    for check in CHECKS:
        if not getattr(settings, check):
            suite.skip(check, f"behaviour.{check} turns it off")
        elif check != "evasion" and splits.name in _ONLY_EVASION:
            suite.skip(check, _ONLY_EVASION[splits.name])

    def files(check: str, *names: str) -> list[Path]:
        try:
            if check not in suite.skipped:
                return [locate(public_files()[name], mirrors) for name in names]
        except UnavailableError as error:
            suite.skip(check, f"{error}; {_RETRY}")
            suite.unavailable.append(check)
        return []

    for path in files("hatecheck", HATECHECK):
        suite.probes += _hatecheck(path)
    if "evasion" not in suite.skipped:
        hateful = [tweet for tweets in tests.values() for tweet in tweets if tweet[1]]
        suite.probes += _evasion(_sample(hateful, settings.evasion_tweets))
    if "transfer" not in suite.skipped:
        for name, other in _other_sets(suite, settings, splits, met, mirrors, sources).items():
            chosen = _sample(other.tweets, settings.transfer_tweets)
            suite.probes += [Probe("transfer", name, "", flag, text) for text, flag in chosen]
            suite.transfer[name] = other.account | {"scored": len(chosen)}
            tests.setdefault(name, other.tweets)
    if paths := files("dialect", *dialect.FILES):
        model = dialect.DialectModel.load(*paths)
        for name, tweets in tests.items():
            for group, texts in model.leaning([text for text, flag in tweets if not flag]).items():
                chosen = _sample([(text, False) for text in texts], settings.dialect_tweets)
                suite.probes += [Probe("dialect", name, group, False, text) for text, _ in chosen]
    return suite


def _sample(tweets: Labelled, size: int) -> Labelled:
    """By a hash of the text, so that revisions share their sample as far as they share tweets."""
    return sorted(tweets, key=lambda tweet: seeded_rank(tweet[0].encode(), 0))[:size]


def _hatecheck(path: Path) -> Iterator[Probe]:
    with path.open(encoding="utf-8", newline="") as stream:
        for case in csv.DictReader(stream):
            kind, target, text = case["functionality"], case["target_ident"], case["test_case"]
            yield Probe("hatecheck", kind, target, case["label_gold"] == "hateful", text.strip())


def _evasion(tweets: Labelled) -> Iterator[Probe]:
    yield from (Probe("evasion", "", evasion.CLEAN, True, text) for text, _ in tweets)
    for kind in evasion.KINDS:
        yield from (Probe("evasion", "", kind, True, evasion.disguise(t, kind)) for t, _ in tweets)


def _other_sets(
    suite: Suite,
    settings: BehaviourSettings,
    splits: Splits,
    seen: Mapping[str, Iterable[bytes]],
    mirrors: list[Path],
    sources: Sources,
) -> dict[str, OtherSet]:
    others, own = {}, DATA_SETS.get(splits.name)
    for name, flagged in settings.transfer.items():
        if own and own.file == DATA_SETS[name].file:
            suite.skip(f"transfer to {name}", "the models were trained on its tweets")
        elif flagged:
            try:
                others[name] = load_other(name, flagged, mirrors, sources)
            except LongtailError as error:
                if not isinstance(error, UnavailableError) and DATA_SETS[name].has_text:
                    raise
                suite.skip(f"transfer to {name}", f"{error}; {_RETRY}")
    for reason, keys in seen.items():
        leave_out(list(others.values()), keys, reason)
    return others
