"""Verdicts, and `longtail compare` on small histories. test_pipeline.py runs it on real ones."""

import hashlib
import json
import re
import subprocess

import numpy as np
import pytest
import yaml
from sklearn.metrics import f1_score

from benchmarks.false_alarms import simulate
from longtail.cli.compare import compare
from longtail.core.errors import LongtailError
from longtail.evaluation.behaviour.findings import findings
from longtail.evaluation.behaviour.losses import real_losses
from longtail.evaluation.behaviour.probes import Probe
from longtail.evaluation.comparison import Comparison, Run
from longtail.evaluation.predictions import Predictions
from longtail.evaluation.results import paired_tests
from longtail.evaluation.verdicts import differences, steady_roles
from longtail.reports.comparison import comparison_markdown
from tests.building import python
from tests.example_run import compared_run

RANDOM = np.random.default_rng(0)
TRUE = RANDOM.integers(0, 2, 400)


def answers(accuracy):
    return np.where(RANDOM.random(400) < accuracy, TRUE, 1 - TRUE)


GOOD, POOR = answers(0.9), answers(0.7)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"seed_spread": 0.06}, {"seeds": 3, "seed_spread": 0.1}])
def test_equally_good_models_are_called_different_about_one_time_in_twenty(options):
    calls = [simulate(seed, **options) for seed in range(200)]
    for kind in ("one_row", "verdict"):
        assert 3 <= sum(call[kind] for call in calls) <= 19


def test_a_real_gain_is_found():
    assert sum(simulate(seed, gain=0.3)["verdict"] for seed in range(20)) >= 18


def test_a_real_gain_is_found_through_the_luck_of_one_seed():
    assert sum(simulate(seed, gain=0.4, seed_spread=0.04)["verdict"] for seed in range(20)) >= 18


def right_but_for(count):
    return np.where(np.arange(400) < count, 1 - TRUE, TRUE)


def seeds(runs, classes="ab"):
    return [Predictions.of_classes(list(classes), [1], TRUE, labels) for labels in runs]


def change_between(before, after, steady=()):
    (found,) = differences({"a": seeds(before), "b": seeds(after)}, [("a", "b")], steady)
    return found["macro_f1"][2]


def test_seeds_that_agree_narrow_the_interval():
    old, new = right_but_for(100), right_but_for(110)
    one, five = (np.ptp(change_between([old] * n, [new] * n).interval) for n in (1, 5))
    assert five < 0.5 * one


def test_the_seeds_of_a_steady_model_say_nothing_of_a_networks_luck():
    one, five = (change_between([GOOD] * n, [POOR], steady=["a"]).interval for n in (1, 5))
    assert five == pytest.approx(one)


def test_scores_over_seeds_are_means_of_scikit_learns():
    runs = [answers(0.8) for _ in range(5)]
    (found,) = differences({"a": seeds(runs[:2]), "b": seeds(runs[2:])}, [("a", "b")])
    before, after, change = found["hate_f1"]
    scores = [f1_score(TRUE, run) for run in runs]
    assert (before, after) == pytest.approx((np.mean(scores[:2]), np.mean(scores[2:])))
    assert change.value == pytest.approx(after - before)


def test_a_ruined_student_is_worse_though_only_the_teacher_has_seeds():
    teachers = [answers(0.8) for _ in range(3)]

    def run(student):
        return compared_run("name", TRUE, {"teacher": teachers, "student": [student]})

    assert Comparison.of(run(GOOD), run(POOR), "macro_f1").verdict == "worse"


def test_a_ruined_teacher_is_worse_with_a_single_further_seed():
    def run(teachers, baseline):
        return compared_run("name", TRUE, {"baseline": [baseline], "teacher": teachers})

    before = run([right_but_for(20), right_but_for(30)], right_but_for(100))
    after = run([right_but_for(300)], right_but_for(101))
    assert Comparison.of(before, after, "macro_f1").verdict == "worse"


def test_a_stray_answer_of_an_absent_class_hides_no_loss():
    stray = np.r_[2, GOOD[1:]]
    (found,) = differences({"a": seeds([stray], "abc"), "b": seeds([POOR], "abc")}, [("a", "b")])
    before, _, change = found["macro_f1"]
    assert before == pytest.approx(f1_score(TRUE, stray, labels=[0, 1], average="macro"))
    assert change.interval[1] < 0


def test_a_verdict_against_a_reference_is_not_put_on_the_older_revision():
    def run(name, labels):
        return compared_run(name, TRUE, labels, name)

    after = run("new", {"teacher": [POOR], "reference": [GOOD]})
    comparison = Comparison.of(run("old", {"teacher": [POOR]}), after, "macro_f1")
    assert comparison.failures() == ["'new' is worse than 'evaluate.reference'"]


class History:
    """A project with one stage, whose metrics are written directly."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "project/.dvc").mkdir(parents=True)
        (folder / "project/metrics").mkdir()
        self.git("init", "--initial-branch", "main")

    def git(self, *arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def write(self, name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (self.folder / "project" / name).write_text(text)

    def run(self, labels, rate=1e-5, tests="same", device="EPYC", with_labels=True, network=True):
        self.write("code.py", "pass\n")
        self.write("params.yaml", yaml.safe_dump({"train": {"rate": rate}}))
        self.write("dvc.yaml", {"stages": {"train": {"cmd": "go", "deps": ["code.py"]}}})
        deps = [{"path": "code.py", "md5": hashlib.md5(b"pass\n").hexdigest()}]
        stage = {"cmd": "go", "deps": deps, "params": {"params.yaml": {"train.rate": rate}}}
        self.write("dvc.lock", {"stages": {"train": stage}})
        test = {"fingerprint": tests, "classes": {"teacher": {"NOT": {"tweets": len(TRUE)}}}}
        details = {"classes": ["NOT", "OFF"], "hate_classes": ["OFF"], "tests": {"t": test}}
        self.write("metrics/details.json", details)
        self.write("metrics/scores.json", {})
        record = {"best_epoch": 2, "device_model": device, "processes": 1, "precision": "fp32"}
        self.write("metrics/training.json", {"teacher": record if network else {"arch": "linear"}})
        rows = [["test_set", "class", "teacher_0", "teacher_1", "teacher_label"]]
        for true, label in zip(TRUE, labels, strict=True):
            rows.append(
                ["t", true, 0.6, 0.4, label] if with_labels else ["t", true, 1 - label, label]
            )
        lines = (",".join(map(str, row[: len(rows[1])])) for row in rows)
        self.write("metrics/probabilities.csv", "\n".join(lines))

    def commit(self):
        self.git("add", ".")
        self.git("commit", "--message", "Run")


@pytest.fixture
def history(tmp_path, monkeypatch):
    """The project lies in a folder of the repository, and the command runs in one of its own."""
    history = History(tmp_path)
    history.run(GOOD)
    history.commit()
    monkeypatch.chdir(tmp_path / "project/metrics")
    return history


def test_a_commit_is_within_noise_of_itself(history, capsys):
    compare("main", "HEAD", fail_on_regression=True)
    printed = capsys.readouterr().out
    score = f"{f1_score(TRUE, GOOD, average='macro'):.3f}"
    assert printed.startswith("## HEAD against main: within noise\n")
    assert f"| macro F1 | {score} | {score} | 0.000 (0.000 to 0.000) | within noise |" in printed
    assert "the usual luck of training" in printed
    assert "\n- " not in printed  # no remark


def test_a_loss_fails_only_when_asked_and_other_hardware_is_noted(history, capsys):
    history.run(POOR, rate=0.5, device="H100", with_labels=False)
    compare("main")
    printed = capsys.readouterr().out
    assert printed.startswith("## workspace against main: worse\n")
    assert "| train.rate | 1e-05 | 0.5 |" in printed
    assert "1 × EPYC in fp32 before, and on 1 × H100" in printed
    with pytest.raises(LongtailError, match="'workspace' is worse than 'main'"):
        compare("main", fail_on_regression=True)
    compare("workspace", "main", fail_on_regression=True)
    assert "## main against workspace: better\n" in capsys.readouterr().out


@pytest.mark.parametrize(("network", "verdict"), [(True, "within noise"), (False, "worse")])
def test_a_small_loss_may_be_luck_only_for_a_network(network, verdict, history, capsys):
    for mistakes in (100, 110):
        history.run(right_but_for(mistakes), network=network)
        history.commit()
    compare("HEAD~", "HEAD")
    assert capsys.readouterr().out.startswith(f"## HEAD against HEAD\\~: {verdict}\n")


@pytest.mark.parametrize(
    ("record", "verdict"), [({"best_epoch": 2}, "within noise"), ({"arch": "linear"}, "worse")]
)
def test_the_report_allows_for_the_same_luck(record, verdict):
    runs = {
        role: seeds([right_but_for(count)]) for role, count in (("baseline", 100), ("teacher", 110))
    }
    found = paired_tests(runs, steady_roles({"teacher": record}))
    assert found["teacher against baseline"]["macro_f1"]["verdict"] == verdict


def test_other_test_tweets_are_not_paired(history, capsys):
    history.run(POOR, tests="other")
    compare("main", fail_on_regression=True)
    printed = capsys.readouterr().out
    assert ": no verdict\n" in printed
    assert "evaluate.reference" in printed
    assert "macro F1" not in printed


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("code.py", "edited\n", "code.py"),
        ("params.yaml", "train: {rate: 0.1}", "the setting train.rate"),
        ("dvc.yaml", {"stages": {"train": {"cmd": "go", "deps": ["code.py", "b"]}}}, "stage train"),
    ],
)
def test_metrics_older_than_their_code_fail(name, content, named, history, capsys):
    history.write(name, content)
    history.commit()
    for pair in (("HEAD~", "HEAD"), ("HEAD", "HEAD~")):
        with pytest.raises(LongtailError, match="'HEAD' are older than its code"):
            compare(*pair, fail_on_regression=True)
        assert f"older than its code: {named}." in capsys.readouterr().out


@pytest.mark.parametrize(
    "reference", ["refs/exps/ab/cdef/keen-owl", "refs/remotes/origin/keen-owl"]
)
def test_experiments_and_a_clones_branches_go_by_their_short_names(reference, history, capsys):
    history.git("update-ref", reference, "HEAD")
    compare("keen-owl")
    assert "against keen-owl: within noise" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["absent", "--output=x", "a; touch x"])
def test_an_unknown_name_gets_one_line(name, history):
    with pytest.raises(LongtailError, match="is no branch, commit or experiment"):
        compare(name)
    assert not list(history.folder.rglob("x"))


@pytest.mark.parametrize(
    ("name", "message"), [("dvc.lock", "left a conflict"), ("metrics/details.json", "damaged")]
)
def test_an_unresolved_merge_is_named(name, message, history):
    history.write(name, "a:\n<<<<<<< HEAD\n  b: 1\n=======\n  b: 2\n>>>>>>> other\n")
    with pytest.raises(LongtailError, match=message):
        compare("main")


def test_rows_kept_from_both_branches_of_a_merge_are_noticed(history):
    lines = (history.folder / "project/metrics/probabilities.csv").read_text().splitlines()
    history.write("metrics/probabilities.csv", "\n".join([*lines, "=======", *lines[-9:]]))
    with pytest.raises(LongtailError, match="409 rows for 400 test tweets"):
        compare("main")


def disguised(clean, spaced, of=100):
    """The findings of a model that flags so many posts as they are, and with spaced letters."""
    counts = {"clean": clean, "spaced_letters": spaced}
    return findings(
        [
            (Probe("evasion", "", kind, True, ""), n < counts[kind])
            for kind in counts
            for n in range(of)
        ]
    )


def test_a_real_loss_in_a_behavioural_test_fails_the_gate(history, capsys):
    for spaced in (64, 28):
        history.write(
            "metrics/behaviour_details.json", {"models": {"teacher": disguised(100, spaced)}}
        )
        history.commit()
    with pytest.raises(LongtailError, match="'HEAD' is worse than 'HEAD~' in a behavioural test"):
        compare("HEAD~", "HEAD", fail_on_regression=True)
    printed = capsys.readouterr().out
    assert ": within noise, but worse in a behavioural test\n" in printed
    assert "left after spaced letters fell from 0.64 to 0.28" in printed
    compare("HEAD", "HEAD~", fail_on_regression=True)


@pytest.mark.parametrize(
    ("before", "after"),
    [((20, 13, 30), (20, 9, 30)), ((40, 40), (100, 45)), ((3, 3), (3, 0))],
    ids=["a small sample", "more are found in both forms", "three posts"],
)
def test_what_is_no_real_loss_of_recall(before, after):
    old, new = ({"teacher": disguised(*counts)} for counts in (before, after))
    assert real_losses(old, new, steady=["teacher before", "teacher after"]) == []


def test_a_higher_threshold_is_no_loss_on_hatecheck_but_a_worse_model_is():
    def model(found, passed):
        flags = {True: np.arange(1000) < found, False: np.arange(1000) >= passed}
        cases = [(Probe("hatecheck", "", "", h, ""), bool(f)) for h in flags for f in flags[h]]
        return {"teacher": findings(cases)}

    assert real_losses(model(800, 400), model(500, 700), steady=[]) == []
    (loss,) = real_losses(model(800, 400), model(500, 400), steady=[])
    assert (loss.before, loss.after) == pytest.approx((0.6, 0.45))


def test_a_rise_in_average_precision_is_in_the_summary(history, capsys):
    details = json.loads((history.folder / "project/metrics/details.json").read_text())
    for value in (0.56, 0.65):
        details["tests"]["t"]["classes"]["teacher"]["OFF"] = {
            "tweets": 0,
            "average_precision": value,
        }
        history.write("metrics/details.json", details)
        history.commit()
    compare("HEAD~", "HEAD", details=False)
    printed = capsys.readouterr().out
    assert "| t | model | average precision | 0.560 | 0.650 | 0.090 |" in printed
    assert "<details>" not in printed


def test_the_summary_of_many_changes_keeps_to_25_lines_and_shows_the_loss():
    def run(name, last):
        labels = [GOOD] * 8 + [last]
        tests = {
            f"set{n}": compared_run("", TRUE, {"teacher": [GOOD], "student": [each]}).tests["t"]
            for n, each in enumerate(labels)
        }
        return Run(name, {f"key{n}": name for n in range(30)}, tests, {}, {}, ["code.py"])

    text = comparison_markdown(Comparison.of(run("old", GOOD), run("new", POOR), "macro_f1"))
    summary, _, folded = text.partition("\n<details>")
    assert len(summary.splitlines()) == 25
    assert re.search(r"\| set8 \| student \| macro F1 .* worse \|", summary)
    assert folded.count("| macro F1 |") == 18
    assert "| key29 |" in folded


def test_gains_by_bin_are_shown_and_names_stay_text(history, capsys):
    for net in (3, -2):
        history.write("metrics/long_tail.json", {"t": {"teacher": {"0.1": {"won": 4, "net": net}}}})
        history.commit()
    history.git("branch", "__wip__")
    compare("HEAD~1", "__wip__")
    printed = capsys.readouterr().out
    assert printed.startswith(r"## \_\_wip\_\_ against HEAD\~1: ")
    assert "| true positives gained, t, model, 0.1 | 3 | -2 |" in printed


def test_stored_figures_are_not_rounded_again(history, capsys):
    for error in (0.7755, 0.7754):
        scores = {"macro_f1": error, "majority_macro_f1": error, "calibration_error": error}
        history.write("metrics/scores.json", {"teacher": {"t": scores}})
        history.commit()
    compare("HEAD~1", "HEAD")
    tracked = [line for line in capsys.readouterr().out.splitlines() if "model, t, " in line]
    assert tracked == ["| model, t, calibration error | 0.7755 | 0.7754 |"]


def test_comparing_imports_neither_torch_nor_scikit_learn(history):
    program = f"""
import os, sys
from longtail.cli.compare import compare, table
os.chdir({str(history.folder / "project")!r})
compare("main")
table(["main"])
assert not {{"torch", "sklearn"}} & set(sys.modules)
"""
    result = python("-c", program)
    assert result.returncode == 0, result.stderr


def test_an_unknown_score_is_refused_with_the_choices(history):
    with pytest.raises(LongtailError, match="got 'f1'; choose one of macro_f1, micro_f1, hate_f1"):
        compare("main", score="f1")


@pytest.mark.parametrize("others", [{}, {"student": [GOOD]}])
def test_a_student_is_mentioned_only_where_there_is_one(others):
    run = compared_run("name", TRUE, {"teacher": [GOOD, POOR], **others})
    assert ("The student" in comparison_markdown(Comparison.of(run, run, "macro_f1"))) == bool(
        others
    )
