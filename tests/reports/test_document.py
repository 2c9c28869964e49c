import csv

import numpy as np
import pytest
from sklearn.metrics import f1_score

from longtail.evaluation.intervals import Estimate, bootstrap
from longtail.reports.document import Share, Spread, Table
from studies.export import save_tables


def test_the_bootstrap_agrees_with_resampling_the_rows():
    random = np.random.default_rng(1)
    true = random.choice(3, 400, p=[0.7, 0.2, 0.1])
    first = np.where(random.random(400) < 0.7, true, random.integers(0, 3, 400))
    second = np.where(random.random(400) < 0.9, first, 0)
    scores = bootstrap(true, {"first": first, "second": second}, 3, [1, 2])

    def hate_f1(predicted, rows):
        actual, given = (labels[rows, None] == [1, 2] for labels in (true, predicted))
        return np.mean(2 * (actual & given).sum(1) / (actual.sum(1) + given.sum(1)), axis=1)

    draws = random.integers(0, 400, (400, 400))
    plain = np.array([hate_f1(model, draws) for model in (first, second)])
    ours = scores["first"]["hate_f1"]
    assert ours.value == pytest.approx(f1_score(true, first, labels=[1, 2], average="macro"))
    np.testing.assert_allclose(ours.interval, np.quantile(plain[0], [0.025, 0.975]), atol=0.012)
    paired = (ours - scores["second"]["hate_f1"]).interval
    np.testing.assert_allclose(paired, np.quantile(plain[0] - plain[1], [0.025, 0.975]), atol=0.008)


def test_a_table_in_each_format_keeps_text_as_text(tmp_path):
    rows = [
        ["=a|b_%", 1200, Spread(0.5, 0.01), Estimate(-0.1, np.linspace(-1, 1, 41)), Share(0.25)],
        ["[x]", 0, Spread(1.0, 0.0), None, None],
    ]
    save_tables(
        tmp_path, [Table("t", "Title", ["Class", "N", "F1", "Gain", "u ≤ 1"], rows, ["A & B"])]
    )
    markdown, latex = ((tmp_path / name).read_text() for name in ("t.md", "t.tex"))
    assert r"| =a\|b\_% | 1,200 | 0.500 ± 0.010 | -0.100 (-0.950 to 0.950) | 25.0% |" in markdown
    assert r"=a$|$b\_\% & 1,200 & 0.500 $\pm$ 0.010 & " in latex
    assert "\n{[}x] & " in latex  # a bare bracket would be an argument of the line break before it
    assert latex.isascii()
    assert r"A \& B" in markdown
    assert r"A \& B" in latex
    with (tmp_path / "t.csv").open(newline="") as stream:
        assert list(csv.reader(stream)) == [
            ["Class", "N", "F1", "F1 SD", "Gain", "Gain low", "Gain high", "u ≤ 1"],
            ["'=a|b_%", "1200", "0.5000", "0.0100", "-0.1000", "-0.9500", "0.9500", "0.2500"],
            ["[x]", "0", "1.0000", "0.0000", "", "", "", ""],
            ["A & B", *[""] * 7],
        ]
