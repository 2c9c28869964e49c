"""`longtail serve`: `/predict`, the key, the limits and the queues."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import jsonschema
import numpy as np
import pytest
import requests

import longtail
from longtail.core.errors import LongtailError
from longtail.core.splits import Splits
from longtail.models.folder import scoring_fingerprint
from longtail.server import app, connections, service
from longtail.server.service import pausing
from tests.building import INSULT, PRAISE, assert_one_line_error, command, sample_rows
from tests.web_server import ANALYZE, serving, wait_until

TEXTS = [row["text"] for row in sample_rows()]
LONG = " ".join([*TEXTS[:300]])
KEY = "a key+/=1"


@pytest.fixture(scope="module")
def model(trained):
    return longtail.load(trained("linear"))


@pytest.fixture(scope="module")
def client(model):
    with serving(model) as client:
        yield client


@pytest.fixture
def held(model):
    """A server whose model is stuck on a first request, and threads from which to call it."""
    with serving(model) as client, ThreadPoolExecutor(16) as pool:
        client.scorer.gate.clear()
        pool.submit(client.predict, text="first")
        wait_until(lambda: client.scorer.batches)
        yield client, pool
        client.scorer.gate.set()


def probabilities(reply):
    return [list(each["probabilities"].values()) for each in reply.json()["predictions"]]


def labels(reply):
    return [each["label"] for each in reply.json()["predictions"]]


@pytest.mark.parametrize("arch", ["linear", pytest.param("bert", marks=pytest.mark.slow)])
def test_32_clients_at_once_get_the_librarys_answers(trained, arch):
    model = longtail.load(trained(arch))
    groups = [TEXTS[n : n + 1 + n % 3] for n in range(90)] + [[LONG, ""], TEXTS[:200], []]
    with serving(model, gated=False) as client, ThreadPoolExecutor(32) as pool:
        replies = list(pool.map(lambda texts: client.predict(texts=texts), groups))
    texts = [text for group in groups for text in group]
    assert [label for reply in replies for label in labels(reply)] == list(model.predict(texts))
    found = [row for reply in replies for row in probabilities(reply)]
    np.testing.assert_allclose(found, model.predict_proba(texts), atol=1e-5)


def test_one_text_a_threshold_and_explanations(client, model):
    reply = client.predict(text=INSULT).json()
    assert (reply["fingerprint"], reply["threshold"]) == ("f1ngerpr1nt", 0.5)
    assert list(reply["predictions"][0]) == ["label", "probabilities"]
    assert list(reply["predictions"][0]["probabilities"]) == ["NOT", "OFF"]
    texts, strict = [INSULT, PRAISE, ""], model.with_threshold(0.9999)
    assert labels(client.predict(texts=texts[:2])) == ["OFF", "NOT"]
    reply = client.predict(texts=texts, threshold=0.9999, explain=True)
    assert (labels(reply), reply.json()["threshold"]) == (["NOT"] * 3, 0.9999)
    found = [[tuple(r.values()) for r in p["explanation"]] for p in reply.json()["predictions"]]
    assert found == longtail.explain(strict, texts) != longtail.explain(model, texts)


def test_a_requests_threshold_chooses_the_window_of_a_long_post():
    rows = sample_rows()
    names = [["a", "b", "hate"][n % 3] for n in range(150)]
    model = longtail.fit(
        [row["text"] for row in rows[:150]], names, "linear", hate_classes=["hate"]
    )
    model.description.format_version = 2  # whose rule can prefer another window
    texts = [" ".join(row["text"] for row in rows[n : n + 15]) for n in range(200, 220)]
    expected = model.with_threshold(0.3).predict_proba(texts)
    assert not np.allclose(expected, model.predict_proba(texts))
    with serving(model) as client:
        replies = [probabilities(client.predict(text=text, threshold=0.3)) for text in texts]
    np.testing.assert_allclose(np.vstack(replies), expected, atol=1e-6)


def test_half_an_emoji_and_a_missing_content_type_are_no_obstacle(client, model):
    reply = client.post("/predict", data=b'{"text": "you clown \\ud83d", "explain": true}')
    np.testing.assert_allclose(probabilities(reply), model.predict_proba(["you clown \ufffd"]))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, 'either "texts"'),
        ({"text": "a", "texts": ["b"]}, 'either "texts"'),
        ({"texts": "private"}, "texts: Input should be a valid list"),
        ({"texts": ["private", None]}, "texts.1"),
        ({"text": "private", "treshold": 0.5}, "treshold"),
        ({"text": "a", "\ud83d": 1}, "valid"),
        ({"text": "a", "threshold": 1}, "less than 1"),
        ({"text": "a", "threshold": {"OFF": 0.5}}, "has one threshold"),
        ({"text": "a", "threshold": float("nan")}, "threshold"),
        ({"texts": [""] * 1001}, "1000"),
        ({"texts": [""] * 101, "explain": True}, "100 texts"),
        ({"text": "private " * 12_501}, "100000"),
        (b"text=private", "not JSON"),
        (b'{"text": "priv\xe9"}', "UTF-8"),
        pytest.param(b"[" * 200_000, "not JSON", id="nested"),
    ],
)
def test_a_bad_request_gets_its_cause_and_not_its_post_back(client, body, cause):
    reply = client.post("/predict", data=body if isinstance(body, bytes) else json.dumps(body))
    assert reply.status_code == 422
    assert cause in reply.json()["error"]["message"]
    assert "priv" not in reply.text


def test_requests_at_the_limits_are_answered(client):
    assert len(labels(client.predict(texts=["a"] * 1000))) == 1000
    assert labels(client.predict(text="a " * 50_000)) == ["NOT"]


def unfinished_request(client, length):
    connection = HTTPConnection("127.0.0.1", client.port, timeout=30)
    connection.request("POST", "/predict", b"{", {"Content-Length": length})
    return connection


def test_a_body_that_is_too_large_or_too_slow_is_refused(client, monkeypatch):
    assert unfinished_request(client, app.MAX_BODY + 1).getresponse().status == 413
    monkeypatch.setattr(app, "BODY_SECONDS", 0.05)
    assert unfinished_request(client, 2).getresponse().status == 408
    monkeypatch.undo()
    monkeypatch.setattr(app, "MAX_BODY", 100)
    assert client.post("/predict", data=iter([b" " * 60] * 2)).status_code == 413
    assert client.post(ANALYZE, data=b" " * 101).status_code == 400


def test_the_key_guards_both_scoring_routes_and_no_other(model):
    headers = [{"Authorization": f"bearer {KEY}"}, {"X-API-Key": KEY}, {"X-Goog-Api-Key": KEY}]
    ways = [{"params": {"key": KEY}}, *({"headers": each} for each in headers)]
    comment = {"comment": {"text": "a"}, "requestedAttributes": {"TOXICITY": {}}}
    with serving(model, KEY) as client:
        for route, body, codes in [
            ("/predict", {"text": "a"}, [401, 401]),
            (ANALYZE, comment, [403, 400]),
        ]:
            refused = [client.post(route, body, params={"key": key}) for key in ("", "é")]
            assert [reply.status_code for reply in refused] == codes
            assert [client.post(route, body, **way).status_code for way in ways] == [200] * 4
        assert refused[1].json()["error"]["details"][0]["reason"] == "API_KEY_INVALID"
        assert len(client.scorer.batches) == 8
        assert client.get("/health").json()["attributes"] == {"TOXICITY": ["OFF"]}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1"])
def test_an_address_that_others_can_reach_needs_a_key_or_the_flag(host):
    with pytest.raises(LongtailError, match=r"LONGTAIL_API_KEY.*--allow-no-key"):
        connections.resolve(host, 80, may_be_public=False)
    assert connections.resolve(host, 80, may_be_public=True)[1][:2] == (host, 80)


def test_a_port_that_is_in_use_gets_one_line(client, trained):
    result = command("serve", trained("linear"), "--port", client.port)
    assert_one_line_error(result, "already in use", "--port")


def test_waiting_requests_share_a_batch_and_a_failure_is_only_its_own(held, caplog):
    client, pool = held
    replies = [pool.submit(client.predict, text=text) for text in [*TEXTS[:5], "a faulty one"]]
    client.wait_for_metric('longtail_waiting_requests{queue="short"} 6.0')
    app.log.addHandler(caplog.handler)
    client.scorer.gate.set()
    assert [reply.result().status_code for reply in replies] == [200] * 5 + [500]
    app.log.removeHandler(caplog.handler)
    assert len(client.scorer.batches[1]) == 6
    assert "RuntimeError" in caplog.text
    assert "faulty one" not in caplog.text + replies[-1].result().text


@pytest.mark.parametrize(
    ("queue", "text"), [("short", PRAISE), ("long", LONG)], ids=["short", "long"]
)
def test_a_full_queue_refuses_and_then_recovers(held, monkeypatch, queue, text):
    client, pool = held
    monkeypatch.setattr(service, f"MOST_{queue.upper()}", 2)
    waiting = [pool.submit(client.predict, text=text) for _ in range(2)]
    client.wait_for_metric(f'longtail_waiting_requests{{queue="{queue}"}} 2.0')
    for reply in (client.predict(text=text), client.analyze(text)):
        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
    client.scorer.gate.set()
    assert [reply.result().status_code for reply in waiting] == [200, 200]
    assert client.predict(text=text).status_code == 200


def test_bodies_count_against_a_limit_until_they_are_answered(held, monkeypatch):
    client, pool = held
    monkeypatch.setattr(app, "MAX_HELD", 1000)
    waiting = pool.submit(client.predict, text="a" * 600)
    client.wait_for_metric('longtail_waiting_requests{queue="short"} 1.0')
    assert client.predict(text="a" * 600).status_code == 503
    client.scorer.gate.set()
    assert waiting.result().status_code == client.predict(text="a" * 600).status_code == 200


def test_a_short_post_is_scored_in_the_middle_of_a_long_one(model, monkeypatch):
    monkeypatch.setattr(service, "_TURN_SECONDS", 0)
    with serving(model) as client, ThreadPoolExecutor() as pool:
        client.scorer.gate.clear()
        long = pool.submit(client.predict, text=LONG)
        wait_until(lambda: client.scorer.batches)
        short = pool.submit(client.predict, text="meanwhile")
        client.wait_for_metric('longtail_waiting_requests{queue="short"} 1.0')
        client.scorer.gate.set()
        assert long.result().ok
        assert short.result().ok
    assert "meanwhile" in client.scorer.batches[1][0]
    assert len(client.scorer.batches) > 8


def test_a_pausing_model_gives_the_same_scores_for_any_size_of_step(model):
    random = np.random.default_rng(0)
    for size in (1, 50, 10**6):
        texts = random.choice([*TEXTS[:30], "", LONG[:900]], 40).tolist()
        found = pausing(model, size, lambda: None).predict_proba(texts)
        np.testing.assert_allclose(found, model.predict_proba(texts))


def test_the_metrics_count_posts_and_name_no_path_that_a_client_made_up(model):
    with serving(model) as client:
        client.predict(texts=[INSULT, INSULT, PRAISE])
        assert client.get("/made-up").json()["error"]["status"] == "NOT_FOUND"
        assert client.get("/predict").headers["Allow"] == "POST"
        found = client.metrics()
    assert found["longtail_posts_total", "OFF"] == 2
    assert found["longtail_requests_total", "/predict", "200"] == 1
    assert found["longtail_requests_total", "other", "404"] == 1
    assert found["longtail_request_seconds_count", "/predict"] == 1


def test_the_metrics_give_the_scores_and_the_flag_rates_now_and_on_validation(model):
    splits = Splits.load(model.folder.parents[1] / "data/normalised")
    on_validation = model.predict(splits.validation["text"].to_pylist())
    with serving(model) as client:
        client.predict(texts=TEXTS[300:400], threshold=0.9999)
        client.analyze(TEXTS[400])
        found = client.metrics()
    assert found["longtail_validation_flag_rate",] == np.mean(on_validation == "OFF")
    assert found["longtail_flagged_total",] == sum(model.predict(TEXTS[300:401]) == "OFF")
    scores = model.predict_proba(TEXTS[300:401])[:, 1]
    for bound in ("0.1", "0.5", "+Inf"):
        assert found["longtail_scores_bucket", "OFF", bound] == sum(scores <= float(bound))
    with serving(model.with_threshold(0.9)) as client:
        assert ("longtail_validation_flag_rate",) not in client.metrics()


def test_a_load_balancer_can_ask_for_the_head_of_health(client):
    reply = requests.head(f"{client.url}/health", timeout=30)
    assert (reply.status_code, reply.content) == (200, b"")


def test_the_openapi_page_needs_no_other_host_and_its_examples_work(client):
    links = re.findall(r'(?:src|href)="(.*?)"', client.get("/docs").text)
    assert len(links) >= 2
    assert all(re.match(r"/\w", link) and client.get(link).ok for link in links)
    description = client.get("/openapi.json").json()
    for route in ("/predict", ANALYZE):
        operation = description["paths"][route]["post"]
        request, *replies = (
            part["content"]["application/json"]["schema"] | description
            for part in (operation["requestBody"], *map(operation["responses"].get, ("200", "4XX")))
        )
        example = description["components"]["schemas"][request["$ref"].split("/")[-1]]["examples"][
            0
        ]
        jsonschema.validate(example, request)
        for body, schema in zip((example, {}), replies, strict=True):
            jsonschema.validate(client.post(route, body).json(), schema)


def test_the_fingerprint_is_in_the_training_record(trained, model, tmp_path):
    model.with_threshold(0.9).save(tmp_path / "copy")
    folders = trained("linear"), tmp_path / "copy"
    recorded = [json.loads((f / "training.json").read_text())["fingerprint"] for f in folders]
    assert recorded == list(map(scoring_fingerprint, folders))
    assert recorded[0] != recorded[1]
