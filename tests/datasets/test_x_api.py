import json
import socket
import sqlite3
import subprocess
import sys
import time
from urllib.parse import unquote

import numpy as np
import pytest

from longtail.core.errors import LongtailError
from longtail.datasets.hydration import client
from longtail.datasets.hydration.lookup import hydrated
from longtail.datasets.hydration.settings import Sources, cost
from tests.building import ROOT, assert_one_line_error, command

MANY = range(1, 251)


def hydrate(ids, max_posts=10_000, **sources):
    """Each ID's text, or else why it has none."""
    ids = np.array(ids, np.uint64)
    with hydrated(ids, Sources(max_posts=max_posts, **sources)) as results:
        return [lookup.text or lookup.status.key for lookup in results.get(ids)]


def texts(ids):
    return [f"tweet {tweet_id}" for tweet_id in ids]


def id_file(tmp_path, ids):
    (tmp_path / "ids.txt").write_text("\n".join(map(str, ids)))
    return tmp_path / "ids.txt"


@pytest.mark.parametrize("field_names", ["tweet", "post"])
def test_every_kind_of_answer_is_understood_and_remembered(field_names, x):
    x.gone = {2: "resource-not-found", 3: "not-authorized-for-resource", 4: "resource-unavailable"}
    x.long, x.edited = {5}, {6: 60}
    x.flaky[7] = 2
    ids = [1, 2, 3, 4, 5, 6, 7, 10**19 - 1, 1]
    expected = ["tweet 1", "deleted", "protected", "unavailable", "tweet 5, in full", "tweet 60"]
    expected += texts(ids[6:])
    assert hydrate(ids, field_names=field_names) == expected
    assert x.requests[1:] == [[7], [7]]
    assert hydrate([*ids, 60]) == [*expected, "tweet 60"]
    assert len(x.requests) == 3


def test_a_reply_in_which_all_are_missing(x):
    x.gone = dict.fromkeys([1, 2], "resource-not-found")
    assert hydrate([1, 2]) == ["deleted", "deleted"]


def test_an_internal_error_is_never_taken_for_a_deletion(x):
    x.flaky[1] = 3
    assert hydrate([1]) == ["never_asked"]
    assert hydrate([1]) == ["tweet 1"]


def test_nothing_is_bought_without_both_a_token_and_a_budget(x, tmp_path):
    arguments = ["hydrate", id_file(tmp_path, MANY), "-o", tmp_path / "out.jsonl"]
    for result in (command(*arguments), command(*arguments, "--max-posts", 9, X_BEARER_TOKEN="")):
        assert "250 of 250 IDs are missing" in result.stderr
        assert "at most $1.25" in result.stderr
    assert not x.requests


def test_the_budget_is_a_ceiling_and_is_spread_over_the_file(x):
    first = hydrate(MANY, max_posts=130)
    assert x.charged.total() == 130
    assert 45 < first[:125].count("never_asked") < 75
    assert hydrate(MANY, max_posts=130) == texts(MANY)
    assert x.charged.total() == 250


def test_costs_round_up():
    assert [cost(n) for n in (0, 1, 16_907, 9_000_000)] == [
        "$0.00",
        "$0.01",
        "$84.54",
        "$45,000.00",
    ]


def test_a_rate_limit_is_waited_out(x, monkeypatch):
    waits = []
    monkeypatch.setattr(client.time, "sleep", waits.append)
    reset = {"x-rate-limit-reset": int(time.time()) + 600}
    x.script = [(429, {"type": "about:blank"}, reset)]
    assert hydrate([1]) == ["tweet 1"]
    assert waits == [pytest.approx(600, abs=30)]


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ([(429, {"type": "https://api.twitter.com/2/problems/usage-capped"})], "usage cap"),
        ([(401, {})], "rejects the token"),
        ([(402, {})], "credits are spent"),
        ([(403, {})], "may not look"),
        ([(302, {}, {"Location": "/elsewhere"})], "HTTP 302"),
        ([(503, "down")] * 5, "HTTP 503"),
        ([(429, {}, {"x-rate-limit-reset": 1})] * 8, "still rate-limited after 8"),
    ],
)
def test_a_refusal_stops_the_run_and_loses_nothing(replies, message, x):
    x.script = [None, *replies]
    with pytest.raises(LongtailError, match=message):
        hydrate(MANY)
    assert len(x.requests) == 1 + len(replies)
    assert hydrate(MANY) == texts(MANY)
    assert x.charged.total() == 250


def test_a_passing_server_error_is_retried(x):
    x.script = [(500, {}), (503, {})]
    assert hydrate([1], max_posts=1) == ["tweet 1"]


@pytest.mark.parametrize("event", [pytest.param("stall", marks=pytest.mark.slow), "cut"])
def test_a_lost_reply_is_asked_again_only_within_the_budget(event, x, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT", 1)
    x.script = [event]
    assert hydrate([1, 2], max_posts=4) == texts([1, 2])
    x.script = [event]
    with pytest.raises(LongtailError, match="stalled or was cut"):
        hydrate([3, 4], max_posts=3)
    assert (x.charged[1], x.charged[3]) == (2, 1)


def test_no_server(x, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("X_API_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(LongtailError, match="cannot be reached"):
            hydrate([1])


def start(tmp_path, name):
    arguments = ["hydrate", tmp_path / "ids.txt", "-o", tmp_path / name, "--max-posts", "9999"]
    return subprocess.Popen([sys.executable, "-m", "longtail", *arguments], cwd=ROOT)


def written(path):
    return [json.loads(line)["text"] for line in path.read_text().splitlines()]


@pytest.mark.slow
def test_kill_9_loses_only_the_request_in_flight(x, tmp_path):
    id_file(tmp_path, MANY)
    x.script = [None, "stall"]
    with start(tmp_path, "out.jsonl") as process:
        assert x.stalling.wait(60)
        process.kill()
    assert not (tmp_path / "out.jsonl").exists()
    assert start(tmp_path, "out.jsonl").wait(60) == 0
    assert written(tmp_path / "out.jsonl") == texts(MANY)
    assert {tweet_id for tweet_id, times in x.charged.items() if times > 1} == set(x.requests[1])


@pytest.mark.slow
def test_two_runs_at_once_buy_each_tweet_once(x, tmp_path):
    ids = range(1, 4001)
    id_file(tmp_path, ids)
    runs = [start(tmp_path, name) for name in ("a.jsonl", "b.jsonl")]
    assert [run.wait(120) for run in runs] == [0, 0]
    assert written(tmp_path / "a.jsonl") == written(tmp_path / "b.jsonl") == texts(ids)
    assert x.charged.total() == 4000


@pytest.mark.parametrize("token", ["wrong-secret", "broken\nsecret"])
def test_a_bad_token_is_never_shown(token, x, tmp_path):
    arguments = ["hydrate", id_file(tmp_path, [1]), "-o", tmp_path / "o.jsonl", "--max-posts", 1]
    result = command(*arguments, X_BEARER_TOKEN=token)
    assert_one_line_error(result, "X_BEARER_TOKEN")
    assert "secret" not in result.stderr


def test_damaged_ids_are_refused_before_any_request(x, tmp_path):
    ids = id_file(tmp_path, [*MANY, "1.2316E+18"])
    result = command("hydrate", ids, "-o", tmp_path / "out.jsonl", "--max-posts", 999)
    assert_one_line_error(result, "line 251", "spreadsheet")
    assert not x.requests


def test_the_store_comes_before_archives_and_archives_before_money(x, tmp_path):
    x.gone = {2: "resource-not-found"}
    hydrate([1, 2])
    (tmp_path / "a.csv").write_text("id,text\n1,old 1\n2,old 2\n3,old 3\n")
    found = hydrate([1, 2, 3, 4], archives=[tmp_path / "a.csv"])
    assert found == ["tweet 1", "old 2", "old 3", "tweet 4"]
    assert x.requests[1:] == [[4]]


def test_forgotten_tweets_leave_the_disk_and_never_come_back(x, tmp_path, cache_home):
    x.edited = {11: 110}
    hydrate([11, 22, 33])
    (tmp_path / "a.csv").write_text("id,text\n11,old\n22,old\n")
    assert "forgot 1 tweets" in command("forget", id_file(tmp_path, [11])).stderr
    x.gone = {22: "resource-not-found"}
    assert "at most $0.01" in command("forget", "--recheck").stderr
    assert len(x.requests) == 1
    assert "forgot 1 tweets" in command("forget", "--recheck", "--max-posts", 9).stderr

    found = hydrate([11, 22, 33], archives=[tmp_path / "a.csv"])
    assert found == ["forgotten", "deleted", "tweet 33"]
    assert len(x.requests) == 2
    stored = b"".join(file.read_bytes() for file in cache_home.iterdir())
    assert [f"tweet {n}".encode() in stored for n in (11, 22, 33)] == [False, False, True]
    assert x.TOKEN.encode() not in stored


def test_a_newer_or_damaged_store_is_left_as_it_is(x, cache_home):
    hydrate([1])
    with sqlite3.connect(cache_home / "tweets.sqlite") as connection:
        connection.execute("PRAGMA user_version = 99")
    connection.close()
    with pytest.raises(LongtailError, match="store format 99"):
        hydrate([2])
    (cache_home / "tweets.sqlite").write_bytes(b"not a database" * 99)
    with pytest.raises(LongtailError, match="cannot be used"):
        hydrate([2])
    assert len(x.requests) == 1


def test_a_post_under_an_unknown_id_is_not_asked_for_again_in_the_run(x):
    x.script = [(200, {"data": [{"id": "9", "text": "edited"}]})]
    assert hydrate([1]) == ["never_asked"]
    assert len(x.requests) == 1


def test_finding_nothing_does_not_empty_an_earlier_output(cache_home, tmp_path):
    (tmp_path / "out.jsonl").write_text("earlier")
    result = command("hydrate", id_file(tmp_path, [1]), "-o", tmp_path / "out.jsonl")
    assert_one_line_error(result, "no tweet was found")
    assert (tmp_path / "out.jsonl").read_text() == "earlier"


@pytest.mark.parametrize("field_names", ["tweet", "post"])
def test_either_spelling_brings_the_author(field_names, x):
    with hydrated(np.array([1]), Sources(max_posts=1, field_names=field_names)) as results:
        assert next(results.get([1])).author == "7"


def test_a_field_outside_the_specification_is_refused_in_xs_own_words(x, monkeypatch):
    monkeypatch.setitem(client._FIELDS, "post", {"post.fields": "note_post,author_id"})
    with pytest.raises(LongtailError, match=r"HTTP 400.*`post.fields`.*\[author_id\] is not"):
        hydrate([1], field_names="post")


def test_xs_detail_is_one_short_line_without_the_token(x):
    detail = f"No app has\n\x1b[31m{x.TOKEN} or {unquote(x.TOKEN)}. " + "Sorry. " * 999
    x.script = [(403, {"detail": detail, "errors": [{"detail": 5}, None]})]
    with pytest.raises(LongtailError, match=r'X says: "No app has .*Sorry') as raised:
        hydrate([1])
    message = str(raised.value)
    assert "secret" not in message
    assert message.isprintable()
    assert len(message) < 600


def test_a_reply_that_only_reports_a_fault_is_quoted(x, caplog):
    x.script = [(200, {"errors": [{"type": "problems/internal-error", "detail": "We broke."}]})]
    assert hydrate([1]) == ["never_asked"]
    assert "We broke." in caplog.text


@pytest.mark.parametrize("value", [1.5, True, "2x", ["9" * 20, "9" * 5000, None], {"2": 3}])
def test_a_paid_text_is_kept_whatever_its_other_fields_hold(value, x):
    others = dict.fromkeys(["edit_history_tweet_ids", "note_post", "author_id"], value)
    x.script = [(200, {"data": [{"id": "1", "text": "kept", **others}]})]
    with hydrated(np.array([1, 2]), Sources(max_posts=2)) as results:
        first, second = results.get([1, 2])
    assert (first.text, first.author, second.status.key) == ("kept", "", "never_asked")


@pytest.mark.parametrize(
    "post", [{"id": "1", "text": 5}, {"id": "1"}, {"id": "9" * 20, "text": "a"}, {"id": [1]}, "1"]
)
def test_a_post_without_an_id_or_a_text_is_not_stored(post, x, caplog):
    errors = [{"resource_id": "9" * 5000, "type": 5}, {"resource_type": {}}, 5]
    x.script = [(200, {"data": [post, {"id": "2", "text": "kept"}], "errors": errors})]
    assert hydrate([1, 2]) == ["never_asked", "kept"]
    assert "skipped 1 of the 2 posts" in caplog.text
    x.script = [(200, {"data": [post]})]
    with pytest.raises(LongtailError, match="no post in its reply"):
        hydrate([1, *range(3, 250)])
    assert len(x.requests) == 2
    assert hydrate([1]) == ["tweet 1"]
