"""Dressing, everyday tweets, and what the behavioural tests make of a combined model."""

import numpy as np
import pyarrow as pa
import pytest

from longtail.core.files import read_json, write_json
from longtail.core.splits import Splits, label_columns
from longtail.datasets.downloads import SUITES
from longtail.datasets.hydration.settings import Sources
from longtail.evaluation.behaviour import perturbations, probes
from longtail.evaluation.behaviour.findings import findings, findings_of_labels, headlines
from longtail.evaluation.behaviour.probes import BehaviourSettings, Probe, Suite
from longtail.evaluation.behaviour.transfer import OtherSet
from longtail.reports.behaviour import behaviour, behaviour_warnings
from longtail.reports.document import Grid
from longtail.text.duplicates import near_duplicate_key
from longtail.text.profiles import PROFILES, normaliser
from tests import drawn_labels
from tests.building import write_params

SCHEMES = drawn_labels.SCHEMES | {"waseem_validation": drawn_labels.SCHEMES["dynahate"]}
ANSWERS = drawn_labels.ANSWERS | {"waseem_validation": drawn_labels.ANSWERS["dynahate"]}


def combined(*names):
    """Each test set has one post of each class, whose text names the set and the class."""
    tests = {
        name: pa.table(
            {
                "text": [f"finna {name} {label}" for label in SCHEMES[name].classes],
                "label": range(len(SCHEMES[name].classes)),
                "truth": label_columns(np.array(ANSWERS[name], float))["truth"],
            }
        )
        for name in names
    }
    first, schemes = tests[names[0]], {name: SCHEMES[name] for name in names}
    return Splits("combined", ["hate", "offensive"], ["hate"], first, first, tests, schemes, True)


@pytest.fixture
def build(tmp_path, monkeypatch):
    files = {
        SUITES["hatecheck"]: "functionality,target_ident,test_case,label_gold\n"
        + "".join(
            f"f,{group},case {n},{'hateful' if n < 4 else 'non-hateful'}\n"
            for n, group in enumerate(["women"] * 2 + ["Muslims"] * 5)
        ),
        SUITES["everyday"]: "At the beach \n\nLunch!\nNew shoes\nA line\u2028and more\n",
        "twitteraae/model_vocab.txt": "9\tfinna\n9\tquite\n",
        "twitteraae/model_count_table.txt": "89\t9\t9\t0\n0\t89\t89\t89\n",
    }

    def locate(file, mirrors):
        (tmp_path / "mirror" / file.name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mirror" / file.name).write_text(files[file.name], encoding="utf-8")
        return tmp_path / "mirror" / file.name

    def load_other(name, flagged, mirrors, sources):
        tweets = [("finna hate", True), ("finna swear", True), ("finna eat", False)]
        return OtherSet(tweets, {"listed": 3}, {"finna swear"})

    monkeypatch.setattr(probes, "locate", locate)
    monkeypatch.setattr(probes, "load_other", load_other)

    def built(splits, met=None, **changes):
        params = write_params(tmp_path, {f"behaviour.{k}": v for k, v in changes.items()})
        settings = params.get("behaviour", BehaviourSettings)
        return probes.build_probe_sets(settings, splits, met or {}, [], Sources())

    return built


def texts(suite, check, **fields):
    own = [probe for probe in suite.probes if probe.check == check]
    return {p.text for p in own if all(getattr(p, k) == v for k, v in fields.items())}


@pytest.mark.parametrize("kind", perturbations.DRESSINGS)
def test_a_dressing_is_seeded_and_keeps_the_post_whole(kind):
    for post in (f"post {{{number}}}" for number in range(30)):
        assert post in perturbations.dress(post, kind) == perturbations.dress(post, kind) != post


@pytest.mark.parametrize("profile", PROFILES)
def test_some_dressings_survive_every_profile(profile):
    normalise = normaliser(profile)
    for kind in ("invented_hashtags", "sign_off", "thread_marker"):
        for post in (f"post {number}" for number in range(20)):
            assert normalise(perturbations.dress(post, kind)) != normalise(post)


def test_dressing_findings_on_a_worked_example():
    flags = {  # of five hateful posts, and of four others
        "undressed": ([1, 1, 1, 1, 0], [1, 0, 0, 0]),
        "slang": ([1, 0, 0, 0, 0], [0, 0, 0, 0]),
        "emoji": ([1, 1, 1, 1, 1], [1, 1, 1, 0]),
    }
    answers = [
        (Probe("dressing", "", kind, hateful, ""), bool(flag))
        for kind, sides in flags.items()
        for hateful, side in zip((True, False), sides, strict=True)
        for flag in side
    ]
    assert headlines(findings(answers)) == {
        "dressing_recall_left": {"slang": 0.25, "emoji": 1.25},
        "dressing_false_positive_rate": {"undressed": 0.25, "slang": 0.0, "emoji": 0.75},
    }
    assert list(headlines(findings(answers[5:9]))) == ["dressing_false_positive_rate"]


def test_hatecheck_is_dressed_unless_it_is_off(build):
    suite = build(combined("olid"), dressing_posts=2)
    for hateful in (True, False):
        assert len(texts(suite, "dressing", hateful=hateful)) == 2 * (
            1 + len(perturbations.DRESSINGS)
        )
    assert texts(suite, "dressing", group="undressed") < texts(suite, "hatecheck")
    suite = build(combined("olid", "dynahate"), hatecheck=False)
    assert texts(suite, "dressing", group="undressed", hateful=True) == {"finna dynahate hate"}
    others = texts(suite, "dressing", group="undressed", hateful=False)
    assert others == {"finna olid NOT", "finna dynahate not_hate"}


def test_everyday_tweets_and_transfer_both_leave_out_what_was_met(build):
    met = {"met_in_the_pool": map(near_duplicate_key, ["lunch", "Finna eat"])}
    suite = build(combined("olid"), met)
    assert texts(suite, "everyday") == {"At the beach", "New shoes", "A line\u2028and more"}
    assert suite.everyday == {"listed": 4, "met_in_the_pool": 1, "scored": 3}
    assert suite.transfer["davidson"]["met_in_the_pool"] == 1


def test_a_combined_runs_probes_follow_each_sets_own_classes(build):
    suite = build(combined(*SCHEMES))
    assert texts(suite, "evasion", group="clean") == {"finna davidson hate", "finna dynahate hate"}
    harmless = {"finna davidson offensive", "finna davidson neither", "finna olid NOT"}
    assert texts(suite, "dialect") == harmless
    assert set(suite.skipped) == {"transfer to davidson", "transfer to olid"}
    assert "made of tweets" in build(combined("dynahate"), transfer={}).skipped["dialect"]


@pytest.mark.parametrize(("flagged", "recall"), [(["hate", "offensive"], 1.0), (["hate"], 0.0)])
def test_offence_is_a_flag_only_where_the_transfer_set_says_so(build, flagged, recall):
    suite = build(combined("olid"), transfer={"davidson": flagged})
    assert texts(suite, "dialect", source="davidson") == {"finna swear", "finna eat"}
    found = findings_of_labels(suite, ["offensive"] * len(suite.probes), ["hate"])
    assert found["transfer"]["davidson"]["recall"]["value"] == recall
    short = headlines(found)
    assert short["everyday"] == {"flagged": 0.0}
    assert short["false_positive_rate"]["olid"] == {"african_american": 0.0}
    assert short["offence_or_hate"]["everyday"] == {"flagged": 1.0}
    assert short["offence_or_hate"]["false_positive_rate"]["olid"] == {"african_american": 1.0}


@pytest.mark.parametrize(("label", "hateful"), [("insult", ["hate"]), ("OFF", ["OFF"])])
def test_any_label_counts_against_a_case_that_offends_nobody(label, hateful):
    given = {"ident_pos_nh": label, "counter_ref_nh": "neither", "profanity_nh": label}
    cases = [Probe("hatecheck", kind, "", False, "") for kind in given]
    found = findings_of_labels(
        Suite(cases, offence_or_hate=["hate", "insult"]), [*given.values()], hateful
    )
    assert headlines(found)["offence_or_hate"] == {"inoffensive": {"flagged": 0.5}}


def test_the_report_shows_dressing_and_everyday_tweets(build, tmp_path):
    suite = build(combined("olid", "davidson"))
    labels = ["hate" if p.hateful and p.group != "slang" else "offensive" for p in suite.probes]
    models = {"teacher": findings_of_labels(suite, labels, ["hate"])}
    write_json(tmp_path / "behaviour_details.json", vars(suite) | {"models": models})
    rows = [
        row
        for part in behaviour(read_json(tmp_path / "behaviour_details.json"), ["hate"])
        if isinstance(part, Grid)
        for row in part.rows
    ]
    shares = [[str(cell).split(" (")[0] for cell in row] for row in rows]
    assert ["model", "Undressed", "100.0%", "", "0.0%"] in shares
    assert ["model", "Slang", "0.0%", "0.0%", "0.0%"] in shares
    assert ["model", "0.0%", "100.0%"] in shares


def warnings_of(folder, groups, hate_classes=("hate",)):
    """`groups` holds a probe's fields without its text, and how many are flagged, of how many."""
    answers = [
        (Probe(*probe, ""), n < flagged) for *probe, flagged, of in groups for n in range(of)
    ]
    write_json(folder / "behaviour_details.json", {"models": {"teacher": findings(answers)}})
    return [
        warning.text
        for warning in behaviour_warnings(
            read_json(folder / "behaviour_details.json"), hate_classes
        )
    ]


@pytest.mark.parametrize(("flagged", "of", "warnings"), [(2, 3, 0), (20, 29, 0), (20, 30, 1)])
def test_a_warning_of_dialect_bias_needs_enough_posts(flagged, of, warnings, tmp_path):
    groups = [
        ("dialect", "olid", "african_american", False, flagged, of),
        ("dialect", "olid", "white", False, 8, 400),
    ]
    assert len(warnings_of(tmp_path, groups)) == warnings


@pytest.mark.parametrize(("found", "warnings"), [(2, 0), (30, 1)])
def test_a_warning_of_lost_recall_needs_enough_posts_to_lose(found, warnings, tmp_path):
    groups = [
        ("dressing", "", "undressed", True, found, 300),
        ("dressing", "", "slang", True, 0, 300),
    ]
    assert ["keeps only 0%" in text for text in warnings_of(tmp_path, groups)] == [True] * warnings


@pytest.mark.parametrize(
    ("name", "women", "expected"),
    [
        ("sexist", 90, []),
        ("sexist", 40, ["The model misses 60% of HateCheck's hateful cases about women."]),
        ("hate", 90, ["The model misses 50% of HateCheck's hateful cases."]),
        ("spam", 0, []),
    ],
)
def test_a_model_is_blamed_only_for_missing_what_it_was_trained_on(name, women, expected, tmp_path):
    groups = [
        ("hatecheck", "f", "women", True, women, 100),
        ("hatecheck", "f", "Muslims", True, 10, 100),
    ]
    assert warnings_of(tmp_path, groups, [name]) == expected


@pytest.mark.parametrize(
    ("name", "dressed"),
    [
        ("hate", {"case 0", "case 1", "case 2", "case 3"}),
        ("sexist", {"case 0", "case 1"}),
        ("spam", {"own"}),
    ],
)
def test_only_what_the_model_was_trained_to_find_is_dressed(name, dressed, build):
    table = pa.table({"text": ["fine", "own"], "label": [0, 1]})
    splits = Splits("custom", ["none", name], [name], table, table, {"custom": table})
    assert texts(build(splits), "dressing", group="undressed", hateful=True) == dressed


def test_probes_and_details_from_before_these_tests_are_still_read(tmp_path):
    notes = {"skipped": {}, "transfer": {}}
    suite = Suite([Probe("dialect", "olid", "white", False, "")], **notes)
    models = {"teacher": findings_of_labels(suite, ["OFF"], ["OFF"])}
    assert headlines(models["teacher"]) == {"false_positive_rate": {"olid": {"white": 1.0}}}
    write_json(tmp_path / "behaviour_details.json", notes | {"models": models})
    assert (
        sum(
            isinstance(part, Grid)
            for part in behaviour(read_json(tmp_path / "behaviour_details.json"), ["OFF"])
        )
        == 1
    )
