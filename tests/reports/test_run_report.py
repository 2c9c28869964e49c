"""What the run's report says, as Markdown, as HTML and in its pictures."""

import base64
import re
import shutil
from html.parser import HTMLParser

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from longtail.core.files import read_json, write_json
from longtail.core.metrics import rounded
from longtail.reports import document, plots, run
from longtail.reports.document import Caution, Grid, Heading, Picture
from longtail.reports.opening import Origin, summary_bars
from tests.building import python
from tests.example_run import SHARE, write_run
from tests.projects import Project


@pytest.fixture(scope="module")
def metrics(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("run"), agreement={"tweets": 147, "kappa": SHARE})


def report_of(metrics):
    return document.as_markdown(run.report_parts(run.read_metrics(metrics)))


@pytest.fixture(scope="module")
def report(metrics):
    return report_of(metrics)


@pytest.fixture
def drawn_text(monkeypatch):
    """The strings of each picture that is drawn. None of them is rendered."""
    found = []

    def save(figure, path, **options):
        found.extend(text.get_text() for text in figure.findobj(Text))
        path.touch()

    monkeypatch.setattr(Figure, "savefig", save)
    return found


@pytest.mark.parametrize(
    "expected",
    [
        "| test | OFF | 114 | 0.000 / 0.000 / 0.000 | 0.776 / 1.000 / 0.874 |",
        "| test | always the majority | 0.437 | 0.776 |  |",
        "| teacher | cnn | cpu | bf16 | 9 | 0 | 0.776 |",
        "| teacher | 0.776 |\n",  # the threshold
        "| test | teacher | 0.776 | 0.010 (",  # the calibration error
        "| 147 | 0.776 |",  # the agreement with SOLID
        "| Women | 147 | 77.6% (",
        "114 of 147 | 0.0% (0.0% to 2.5%), 0 of 147 | 77.6% (",  # the gap between dialects
        "| Left after leetspeak | 77.6% (",
        "| other | teacher | 0.776 (",
        "wrote 77.55% of class OFF",
    ],
)
def test_each_figure_is_rounded_once(expected, report):
    assert expected in report


def test_the_table_that_the_stage_prints_is_rounded_once(metrics):
    table = document.as_markdown([run.score_grid(run.read_metrics(metrics))])
    assert re.search(r"\| teacher \| 0\.437 \(.*?\) \| 0\.776 \(", table)


def test_the_confusion_pictures_labels_are_rounded_once(drawn_text, tmp_path):
    cells = [("A", "A", 114), ("A", "B", 33), ("B", "A", 0), ("B", "B", 0)]
    rows = [
        {"test_set": "t", "role": "teacher", "actual": actual, "predicted": predicted}
        | {"tweets": str(count), "share": f"{count / 147:.4f}"}
        for actual, predicted, count in cells
    ]
    plots.draw_confusion(tmp_path / "confusion.png", rows)
    assert {"114\n77.6%", "33\n22.4%", "0\n0.0%"} <= set(drawn_text)


def test_the_metrics_that_dvc_shows_keep_four_digits(metrics):
    scores = read_json(metrics / "scores.json")["teacher"]["test"]
    assert scores == {
        **{"macro_f1": 0.4368, "micro_f1": 0.7755, "hate_f1": 0.8736},
        **{"majority_macro_f1": 0.4368, "majority_micro_f1": 0.7755, "tail_recall": 1.0},
        **{"precision_at_prevalence": 0.01, "calibration_error": 0.7755, "auc": 0.5},
    }
    assert read_json(metrics / "training.json")["teacher"]["hate_threshold"] == 0.7755


def test_a_run_that_kept_no_unrounded_copies_shows_the_stored_digits(metrics, tmp_path):
    older = shutil.copytree(metrics, tmp_path / "metrics")
    details = read_json(older / "details.json")
    del details["unrounded"]
    write_json(older / "details.json", rounded(details))
    assert "| test | teacher | 0.7755 |" in report_of(older)


def test_dvc_lists_only_the_headlines(metrics):
    assert read_json(metrics / "headlines.json") == {
        "teacher": {"test": {"macro_f1": 0.4368, "hate_f1": 0.8736}, "validation_macro_f1": 0.7755},
        "student": {"test": {"macro_f1": 1.0, "hate_f1": 1.0}, "validation_macro_f1": 0.7755},
    }


def test_the_report_opens_with_the_project_and_what_the_model_does(tmp_path):
    files = run.read_metrics(write_run(tmp_path, pool=False))  # it flags every tweet
    text = document.as_markdown(run.report_parts(files, Origin("forum", "abc1234", edited=False)))
    opening = text.partition("## Verdict")[0]
    assert opening.startswith("# forum: results on set\n\nThis run is of commit abc1234.\n")
    assert re.findall(r"\*\*(.+?)\*\*", opening) == ["100%", "78%", "1000"]
    assert "expect 1000 flags in a thousand posts, of which 10 are right" in opening
    assert summary_bars(files) == {
        "as tested": pytest.approx((1000 * SHARE, 1000 - 1000 * SHARE, 0)),
        "if 1% are hateful": pytest.approx((10, 990, 0)),
    }


def test_a_run_is_called_edited_for_its_settings_and_not_for_its_results(tmp_path, monkeypatch):
    project = Project(tmp_path)
    for name in ("params.yaml", "dvc.lock"):
        project.append(name, "a: 1\n")
    project.commit()
    monkeypatch.chdir(tmp_path)
    commit = project.run("git", "rev-parse", "--short", "HEAD").stdout.strip()
    for name, edited in (("dvc.lock", False), ("params.yaml", True)):
        project.append(name, "b: 2\n")
        assert Origin.here() == (tmp_path.name, commit, edited)


def test_keys_are_shown_in_words(report):
    assert "| Strong negative emotion | 147 |" in report
    assert "| split | near-duplicate of a test tweet | 17 |" in report
    assert "100 as near-duplicates of tweets in the pool" in report
    without_links = re.sub(r"\(\.\./plots/\w+\.png\)", "", report)
    assert re.findall(r"\w+_\w+|twin", without_links) == ["by_author"]  # a setting to change


def test_the_hatecheck_picture_names_its_rows_in_words(metrics, drawn_text, tmp_path):
    plots.draw_hatecheck(tmp_path / "h.png", read_json(metrics / "behaviour_details.json"))
    assert {"Strong negative emotion", "Counter-speech that quotes hate"} <= set(drawn_text)


def test_the_number_format_is_not_called_precision(metrics):
    (grid,) = (
        p
        for p in run.report_parts(run.read_metrics(metrics))
        if isinstance(p, Grid) and "bf16" in p.rows[0]
    )
    assert grid.header[grid.rows[0].index("bf16")] == "Number format"


@pytest.mark.parametrize("word", ["SOLID", "pool", "student", "pseudo", "teacher"])
def test_what_a_run_lacks_is_not_mentioned(word, report, tmp_path):
    assert word in report
    assert word.lower() not in report_of(write_run(tmp_path, pool=False)).lower()


def read_html(text):
    """Each tag with its attributes, and each run of text, in order."""
    seen = []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            seen.append((tag, dict(attributes)))

        def handle_data(self, data):
            seen.append((data, {}))

    Reader().feed(text)
    return seen


def test_markup_in_a_tweet_or_a_class_stays_text_behind_the_warning(tmp_path):
    tweet = '</blockquote></details><script>alert(1)</script><img src=x onerror="x">{{ 6 * 7 }}'
    mistake = dict.fromkeys(["test_set", "class", "predicted"], "<b>") | {"probability": 1.0}
    parts = [Heading("<i>", 1), Heading('"><u>'), Grid(["<s>"], [["<s>"]]), Caution("<q>"), "<q>"]
    seen = read_html(document.as_html(parts, tmp_path, [mistake | {"text": tweet}]))
    names = [name for name, _ in seen]
    assert not {"script", "img", "b", "i", "u", "s", "q"} & set(names)
    assert names.count("<s>") == 2  # escaped once, and not twice
    assert names.index("details") < names.index(tweet)
    assert dict(seen)["details"] == {}  # so it is closed
    assert not re.search(r"(?<!\\)<", document.as_markdown(parts))


def test_the_page_embeds_its_pictures_and_links_to_each_section(metrics, tmp_path):
    parts = run.report_parts(run.read_metrics(metrics))
    names = [part.name for part in parts if isinstance(part, Picture)]
    for name in names:
        (tmp_path / f"{name}.png").write_text(name)
    seen = read_html(document.as_html(parts, tmp_path, []))
    sources = [own["src"].removeprefix("data:image/png;base64,") for _, own in seen if "src" in own]
    assert [base64.b64decode(source).decode() for source in sources] == names
    sections = [f"#{own['id']}" for tag, own in seen if tag == "h2"]
    assert [own["href"] for _, own in seen if "href" in own] == sections
    assert len(sections) == 7
    assert ("td", {"class": "better"}) in seen


ONE_MORE_HEADLINE = """
import pathlib, sys

source = pathlib.Path("longtail/evaluation/metrics.py").read_text()
last = '    "hate_f1": Headline("hate F1", mean_f1),\\n'
entry = '''"hate_precision": Headline(
    "hate precision", lambda matrices, hate, over: per_class(matrices)["precision"][..., hate[0]]
),'''
from longtail.evaluation import metrics
exec(source.replace(last, last + entry), vars(metrics))

from longtail.evaluation.comparison import Comparison
from longtail.reports.comparison import comparison_markdown
from longtail.reports.document import as_markdown
from longtail.reports.run import read_metrics, report_parts
from tests.example_run import LABELS, TRUE, compared_run, write_run

print(as_markdown(report_parts(read_metrics(write_run(pathlib.Path(sys.argv[1]))))))
before, after = (compared_run("", TRUE, {"teacher": [LABELS[r]]}) for r in ("teacher", "student"))
print(comparison_markdown(Comparison.of(before, after, "hate_precision")))
"""


@pytest.mark.slow
def test_one_entry_adds_a_headline_metric_everywhere(tmp_path):
    result = python("-c", ONE_MORE_HEADLINE, tmp_path)
    assert result.returncode == 0, result.stderr
    scores = read_json(tmp_path / "metrics/scores.json")
    assert scores["teacher"]["test"]["hate_precision"] == 0.7755
    for expected in (
        "| Hate F1 | Difference | Hate precision | Difference |",  # the report's verdicts
        "| Micro F1 | Hate F1 | Hate precision |",  # and its scores
        "The verdict is on hate precision",
        "| t | model | hate precision | 0.776 | 1.000 | 0.224 (",
    ):
        assert expected in result.stdout
