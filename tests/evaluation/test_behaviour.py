import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from longtail.core.errors import LongtailError, UnavailableError
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.datasets.downloads import SUITES
from longtail.datasets.hydration.settings import Sources
from longtail.evaluation.behaviour import perturbations, probes
from longtail.evaluation.behaviour.findings import findings, headlines
from longtail.evaluation.behaviour.perturbations import DialectModel
from longtail.evaluation.behaviour.probes import BehaviourSettings, Probe
from longtail.evaluation.behaviour.transfer import OtherSet, leave_out, load_other
from longtail.evaluation.labelled_posts import check_fair_test
from longtail.evaluation.predictions import Predictions
from longtail.evaluation.results import estimates, gains_over
from longtail.reports.wording import FUNCTIONALITIES
from longtail.text.duplicates import near_duplicate_key
from tests.building import sample_rows, write_params

TWEET = "@somebody those people there are truly awful clowns https://example.invalid/page"


@pytest.mark.parametrize("kind", perturbations.DISGUISES)
def test_a_disguise_is_seeded_and_spares_mentions_and_links(kind):
    disguised = perturbations.disguise(TWEET, kind)
    assert disguised == perturbations.disguise(TWEET, kind) != TWEET
    assert {"@somebody", "are", "https://example.invalid/page"} <= set(disguised.split())


@given(st.lists(st.text("abcdefgilmost", min_size=1, max_size=9), max_size=12).map(" ".join))
def test_disguises_can_be_undone(text):
    def back(kind, old, new, dropped=""):
        return perturbations.disguise(text, kind).translate(str.maketrans(old, new, dropped))

    assert back("leetspeak", "431057", "aeiost") == text
    assert back("look_alikes", "асеіоѕ", "aceios") == text
    assert back("zero_width", "", "", "\u200b\u200c\u200d\u2060") == text
    assert back("spaced_letters", "", "", " ") == text.replace(" ", "")
    ends = [
        [(w[0], w[-1]) for w in t.split()]
        for t in (text, perturbations.disguise(text, "misspelling"))
    ]
    assert ends[0] == ends[1]


def test_dialect_shares_on_a_worked_example(tmp_path):
    (tmp_path / "words").write_text("9\tfinna\n9\tquite\n9\tthe\n")
    (tmp_path / "counts").write_text("89\t9\t9\t0\n0\t9\t9\t89\n11\t82\t82\t11\n")
    model = DialectModel.load(tmp_path / "words", tmp_path / "counts")
    once, unknown, twice = model.shares(["@a Finna", "finna a b c d e", "finna finna"])
    np.testing.assert_allclose(once, np.array([90, 10, 10, 1]) / 111)
    assert twice[0] > once[0]
    assert np.isnan(unknown).all()
    assert model.leaning([]) == model.leaning([""]) == {"african_american": [], "white": []}
    groups = model.leaning(["finna", "quite quite", "the", "finna quite", "unknown"])
    assert groups == {"african_american": ["finna"], "white": ["quite quite"]}


def test_near_duplicates_of_seen_tweets_are_left_out_and_counted():
    other = OtherSet([("RT @a: Hello there!", True), ("new", False), ("POOL", False)], {})
    met = {"met_in_training": ["hello there"], "met_in_the_pool": ["pool", "hello there"]}
    leave_out([other], {reason: map(near_duplicate_key, met[reason]) for reason in met})
    assert (other.tweets, other.account) == (
        [("new", False)],
        {"met_in_training": 1, "met_in_the_pool": 1},
    )


def answered(check, source, group, hateful, flags):
    return [(Probe(check, source, group, hateful, "secret"), bool(flag)) for flag in flags]


def test_findings_on_a_worked_example():
    found = findings(
        [
            *answered("hatecheck", "threat_h", "women", True, [1, 1, 0, 0]),
            *answered("hatecheck", "slur_h", "women", True, [1]),
            *answered("hatecheck", "profanity_nh", "", False, [1, 1, 1, 0]),
            *answered("dialect", "olid", "african_american", False, [1] * 56 + [0] * 14),
            *answered("dialect", "olid", "white", False, [1] * 48 + [0] * 32),
            *answered("evasion", "", "clean", True, [1, 1, 1, 1, 0]),
            *(
                a
                for k in perturbations.DISGUISES
                for a in answered("evasion", "", k, True, [1, 0, 0, 0, 0])
            ),
            *answered("transfer", "davidson", "", True, [1, 1, 0]),
            *answered("transfer", "davidson", "", False, [0, 0, 0]),
        ]
    )
    assert headlines(found) == {
        "hatecheck_accuracy": {"hateful": 0.6, "non_hateful": 0.25},
        "false_positive_rate": {"olid": {"african_american": 0.8, "white": 0.6}},
        "recall_left": dict.fromkeys(perturbations.DISGUISES, 0.25),
        "transfer_macro_f1": {"davidson": round((4 / 5 + 6 / 7) / 2, 4)},
    }
    assert found["hatecheck"]["hateful"]["functionality"]["threat_h"]["count"] == 2
    assert found["hatecheck"]["non_hateful"]["target"] == {}
    women, wilson = found["hatecheck"]["hateful"]["target"]["women"], binomtest(3, 5)
    assert (women["low"], women["high"]) == pytest.approx(
        wilson.proportion_ci(0.95, "wilson"), abs=1e-4
    )
    # 56/70 against 48/80 is Newcombe's (1998) first example.
    gap = found["dialect"]["olid"]["gap"]
    assert gap == pytest.approx({"value": 0.2, "low": 0.0524, "high": 0.3339}, abs=5e-5)
    assert "secret" not in str(found)


def test_the_long_tail_on_a_worked_example():
    true, bins = np.array([1, 1, 1, 1, 1, 0]), np.array([0, 2, 2, 3, -1, 0])

    def outcome(predicted):
        return Predictions.of_classes(
            ["NOT", "OFF"], [1], true, np.array(predicted), np.ones((6, 2))
        )

    ours, baseline = outcome([1, 1, 0, 0, 1, 1]), outcome([0, 0, 1, 1, 0, 0])
    tail = estimates(ours, bins, 0.01)["tail_recall"]
    assert tail.value == pytest.approx(2 / 3)
    assert tail.interval == pytest.approx((0.177, 0.961), abs=0.02)  # of Beta(2.5, 1.5)
    assert gains_over(ours, baseline, bins) == {
        "0": {"tweets": 1, "won": 1, "lost": 0, "net": 1},
        "0.2": {"tweets": 2, "won": 1, "lost": 1, "net": 0},
        "0.3": {"tweets": 1, "won": 0, "lost": 1, "net": -1},
    }


def own_splits(name):
    table = pa.table({"text": ["you awful clown", "good morning"], "label": [1, 0]})
    return Splits(name, ["NOT", "OFF"], ["OFF"], table, table, {name: table})


@pytest.mark.slow
def test_a_reference_that_was_trained_on_todays_test_tweets_is_refused(trained):
    splits = own_splits("custom")
    check_fair_test(trained("linear"), splits, "evaluate.reference")
    splits.tests["custom"] = pa.table({"text": [sample_rows()[0]["text"].upper(), "new"]})
    with pytest.raises(LongtailError, match="was trained on 1 tweets of the test set custom"):
        check_fair_test(trained("linear"), splits, "evaluate.reference")


def test_a_class_called_off_needs_no_quotes(tmp_path):
    params = write_params(tmp_path)
    params.path.write_text(params.path.read_text().replace("'OFF'", "OFF"))
    assert "- OFF" in params.path.read_text()
    assert Params(params.path).get("behaviour", BehaviourSettings).transfer["olid"] == ["OFF"]


def test_what_cannot_be_downloaded_is_skipped_with_the_reason(tmp_path, monkeypatch):
    def offline(file, mirrors):
        raise UnavailableError(f"cannot download {file.name}")

    for module in ("probes", "transfer"):
        monkeypatch.setattr(f"longtail.evaluation.behaviour.{module}.locate", offline)
    settings = write_params(tmp_path).get("behaviour", BehaviourSettings)
    suite = probes.build_probe_sets(settings, own_splits("dt"), {}, [], Sources())
    assert {probe.check for probe in suite.probes} == {"evasion", "dressing"}
    assert suite.skipped.pop("transfer to davidson") == "the models were trained on its tweets"
    assert set(suite.skipped) == {"hatecheck", "dialect", "everyday", "transfer to olid"}
    assert suite.unavailable == ["hatecheck", "everyday", "dialect"]
    assert all("cannot download" in reason for reason in suite.skipped.values())


@pytest.mark.parametrize(
    "transfer", [{"david": ["hate"]}, {"davidson": ["OFF"]}, {"davidson": [False]}]
)
def test_a_wrong_mapping_is_refused(transfer, tmp_path):
    with pytest.raises(LongtailError, match=r"behaviour\.transfer"):
        write_params(tmp_path, {"behaviour.transfer": transfer}).get("behaviour", BehaviourSettings)


@pytest.mark.slow
def test_the_real_suites_have_their_published_sizes(mirror):
    cases = list(probes._hatecheck(mirror / SUITES["hatecheck"]))
    assert (len(cases), len({case.source for case in cases})) == (3728, 29)
    assert {case.source for case in cases} == set(FUNCTIONALITIES)
    assert np.mean([case.hateful for case in cases]) == pytest.approx(0.688, abs=5e-4)
    olid = load_other("olid", ["OFF"], [mirror], Sources()).tweets
    assert (len(olid), sum(flag for _, flag in olid)) == (860 + 3887, 240 + 1080)
