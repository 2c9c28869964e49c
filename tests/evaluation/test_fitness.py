"""The verdict on whether a model is fit to use, and the tables of seeds and of revisions."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

from longtail.core.errors import LongtailError
from longtail.evaluation.fitness import judge, scope_note
from longtail.evaluation.intervals import share_with_interval
from longtail.evaluation.predictions import Predictions
from longtail.reports.comparison import paper_table
from longtail.reports.run import seed_scores
from tests.example_run import compared_run


def result(right, wrong, missed, passed):
    return Predictions.of_confusion(["NOT", "OFF"], [1], [[passed, wrong], [missed, right]])


GOOD = result(400, 80, 100, 2000)
WOMEN = {"women": share_with_interval(71, 136), "Muslims": share_with_interval(100, 111)}


@pytest.mark.parametrize(
    ("test", "more", "verdict", "reason"),
    [
        (result(0, 0, 300, 2700), {}, "is not fit", "finds only 0 of the 300"),
        (result(295, 2495, 5, 205), {}, "is not fit", "flags 93% of all posts"),
        (result(498, 494, 2, 6), {}, "is not fit", "flags 99% of the other posts"),
        (result(450, 200, 50, 300), {}, "within these limits", "flags 40% of the other posts"),
        (result(20, 4, 6, 170), {}, "not been shown", "only 26 hateful posts"),
        (result(0, 0, 3, 200), {}, "not been shown", "only 3 hateful posts"),
        (result(1, 2, 0, 1), {}, "not been shown", "only 1 hateful posts"),
        (result(26, 0, 0, 170), {}, "not been shown", "of which 100 would be hateful"),
        (GOOD, {"validation_flags": 2}, "not been shown", "only 2 of the validation posts"),
        (
            result(200, 300, 100, 9400),
            {},
            "within these limits",
            "commonest class is right on 97.0%",
        ),
        (
            GOOD,
            {"hatecheck": {"non_hateful": {"target": WOMEN}}},
            "limits",
            "48% of those about women.",
        ),
    ],
)
def test_a_useless_or_unproven_model_is_called_so(test, more, verdict, reason):
    sentence, concerns = judge("It", {"test": test}, **more)
    assert verdict in sentence
    assert reason in concerns[0].reason


def test_a_good_model_has_no_warning_and_one_bad_set_among_many_is_a_limit():
    assert judge("It", {"test": GOOD}, 100) == (
        "It is fit to use for ranking posts for people to review.",
        [],
    )
    assert "limits" in judge("It", {"a": GOOD, "b": GOOD, "c": result(0, 0, 300, 2700)})[0]


def hatecheck(women, others):
    """Each is the percentage flagged of the hateful cases, and that of the harmless ones."""
    flagged = {"women": women} | dict.fromkeys(("gay people", "Muslims", "immigrants"), others)
    return {
        "hateful": {
            "target": {g: share_with_interval(4 * n, 400) for g, (n, _) in flagged.items()}
        },
        "non_hateful": {
            "target": {g: share_with_interval(100 - n, 100) for g, (_, n) in flagged.items()}
        },
    }


@pytest.mark.parametrize(
    ("classes", "women", "others", "verdict"),
    [
        (["sexist"], (73, 71), (90, 5), "is not fit to use."),
        (["Misogyny"], (5, 2), (90, 5), "is not fit to use."),
        (["racism", "sexism"], (73, 71), (90, 5), "is not fit to use."),
        (["hate"], (73, 71), (60, 55), "is not fit to use."),
        (["sexist"], (80, 66), (5, 5), "has not been shown to be fit to use."),
        (["1"], (73, 71), (5, 5), "has not been shown to be fit to use."),
        (["hate"], (73, 71), (90, 5), "within these limits."),
        (["sexist"], (90, 5), (60, 60), "within these limits."),
        (["sexist"], (90, 5), (5, 5), "for people to review."),
        (["spam"], (2, 2), (2, 2), "for people to review."),
    ],
)
def test_a_model_must_tell_hate_from_harmless_talk_of_its_subject(classes, women, others, verdict):
    assert judge("It", {"test": GOOD}, 100, hatecheck(women, others), classes)[0].endswith(verdict)


def test_the_reason_gives_the_subject_and_both_rates():
    _, concerns = judge("It", {"test": GOOD}, 100, hatecheck((73, 71), (5, 5)), ["sexist"])
    assert concerns[0].reason == (
        "It cannot tell hateful sentences about women from harmless ones. In HateCheck it flags "
        "73% of the 400 hateful ones and 71% of the 100 others."
    )


@pytest.mark.parametrize(("name", "notes"), [("sexist", 1), ("hate", 0), ("OFF", 0), ("1", 0)])
def test_only_a_specialised_model_is_excused_other_hate(name, notes):
    assert len(list(scope_note([name]))) == notes


def test_the_labels_that_are_asked_for_would_give_a_useful_interval():
    reason = judge("It", {"test": result(20, 4, 6, 170)})[1][0].reason
    needed = int(reason.partition("needs about ")[2].split()[0].replace(",", ""))
    drawn = np.random.default_rng(0).multinomial(needed, np.array([20, 4, 6, 170]) / 200, 2000)
    f1 = 2 * drawn[:, 0] / (2 * drawn[:, 0] + drawn[:, 1] + drawn[:, 2])
    assert np.ptp(np.quantile(f1, [0.025, 0.975])) / 2 == pytest.approx(0.05, abs=0.008)


def test_one_hateful_class_for_another_is_a_right_flag():
    predictions = Predictions.of_confusion(list("abc"), [1, 2], [[5, 1, 2], [3, 7, 1], [0, 2, 9]])
    assert predictions.main.counts() == (19, 3, 3, 5)


def test_the_report_gives_each_seed_the_mean_and_the_spread():
    scores = {"teacher": 0.7, "teacher_seed1": 0.8, "teacher_seed5": 0.9}
    found = {name: {"macro_f1": score, "hate_f1": 0.5} for name, score in scores.items()}
    _, grid = seed_scores({"seeds": {"olid": found}})
    assert [row[1] for row in grid.rows[1:]] == ["seed 1", "seed 5", "mean", "standard deviation"]
    assert [row[2] for row in grid.rows] == pytest.approx([0.7, 0.8, 0.9, 0.8, 0.1])


def test_a_papers_table_has_a_row_for_each_revision():
    random = np.random.default_rng(0)
    true, *runs = random.integers(0, 2, (5, 100))

    every = [
        compared_run("cnn_gru", true, {"teacher": runs[:1]}),
        compared_run("50%", true, {"teacher": runs[1:]}, "other"),
    ]
    table = paper_table(every, "teacher", ["hate_f1"], [])
    scores = [f1_score(true, labels) for labels in runs]
    assert f"| cnn_gru | {scores[0]:.3f} (" in table.markdown()
    assert (
        rf"50\% & {np.mean(scores[1:]):.3f} $\pm$ {np.std(scores[1:], ddof=1):.3f}" in table.latex()
    )
    assert "differ between rows" in table.notes[-1]
    with pytest.raises(LongtailError, match="has no student"):
        paper_table(every, "student", ["hate_f1"], [])
