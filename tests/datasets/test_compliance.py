"""`longtail forget` on the results of X's batch compliance."""

import json

import pytest

from longtail.cli.data import forget
from longtail.core.errors import LongtailError
from longtail.datasets.hydration.store import withdrawals_marker
from tests.datasets.test_x_api import hydrate, texts


def results(tmp_path, *rows):
    (tmp_path / "results.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "results.jsonl"


def event(tweet_id, action, reason):
    return {"id": str(tweet_id), "action": action, "redacted_at": None, "reason": reason}


def test_only_what_x_says_to_delete_is_forgotten(x, tmp_path, caplog):
    caplog.set_level("INFO", "longtail")
    hydrate(range(1, 10))
    reasons = ["deleted", "protected", "suspended", "deactivated", "scrub_geo"]
    rows = [event(number, "delete", reason) for number, reason in enumerate(reasons, start=1)]
    rows += [event(6, "scrub_geo", "scrub_geo"), event(7, "rehydrate", "tweet_edited")]
    rows += [{"id": "eight", "error": "invalid_id"}, {"delete": {"status": {"id_str": "9"}}}]
    forget(results(tmp_path, *rows))
    gone = ["deleted", "protected", "protected", "unavailable"]
    assert hydrate(range(1, 10)) == [*gone, *texts([5, 6, 7, 8]), "deleted"]
    for note in ("forgot 5", "kept 2 tweets", "kept 1 edited", "skipped 1 rows"):
        assert note in caplog.text


def test_results_that_were_saved_as_a_table(x, tmp_path):
    (tmp_path / "a.csv").write_text("id,action,reason\n1,delete,deleted\n2,scrub_geo,scrub_geo\n")
    forget(tmp_path / "a.csv")
    assert hydrate([1, 2]) == ["deleted", "tweet 2"]


def test_a_recheck_buys_only_the_edited_tweets_and_tells_dvc_of_new_text(x, tmp_path):
    hydrate([1, 2, 3])
    rows = event(1, "delete", "deleted"), event(2, "rehydrate", ""), event(3, "scrub_geo", "")
    markers = []
    for edited in ({}, {2: 20}, {2: 20}):
        x.edited = edited
        forget(results(tmp_path, *rows), recheck=True, max_posts=9)
        markers.append(withdrawals_marker().read_text())
    assert x.requests[1:] == [[2]] * 3
    assert hydrate([1, 2, 3]) == ["deleted", "tweet 20", "tweet 3"]
    assert markers[0] != markers[1] == markers[2]


def test_an_unknown_action_stops_before_anything_is_forgotten(x, tmp_path):
    path = results(tmp_path, event(1, "delete", "deleted"), event(2, "restore", "unprotected"))
    with pytest.raises(LongtailError, match=r"results\.jsonl: line 2 has the action 'restore'"):
        forget(path)
    assert hydrate([1, 2]) == texts([1, 2])


def test_a_job_that_found_nothing_forgets_and_buys_nothing(x, tmp_path):
    hydrate([1])
    forget(results(tmp_path), recheck=True, max_posts=9)
    assert (hydrate([1]), len(x.requests)) == (["tweet 1"], 1)


def test_options_without_effect_are_named(x, tmp_path, caplog):
    forget(results(tmp_path), max_posts=9)
    forget(recheck=True, id_column="id")
    assert "no effect without --recheck" in caplog.text
    assert "no effect without IDS" in caplog.text
