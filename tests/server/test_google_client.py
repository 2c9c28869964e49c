"""Google's own client: the discovery document that it reads, and the batches that it sends."""

import email
import json

import pytest
import requests
from googleapiclient.errors import HttpError
from hypothesis import given
from hypothesis import strategies as st

import longtail
from longtail.core.errors import LongtailError
from longtail.server import app, batches, service
from longtail.server.errors import Refusal
from tests.building import INSULT, sample_rows
from tests.web_server import ANALYZE, DISCOVERY, batched, google, serving

TEXTS = list(dict.fromkeys(row["text"] for row in sample_rows()))
MIXED = {"Content-Type": "multipart/mixed; boundary=b"}


@pytest.fixture(scope="module")
def model(trained):
    return longtail.load(trained("linear"))


@pytest.fixture(scope="module")
def client(model):
    with serving(model, "a key") as client:
        yield client


def comment(text, attributes=("TOXICITY",)):
    return {"comment": {"text": text}, "requestedAttributes": {name: {} for name in attributes}}


def by_hand(*bodies, line=f"POST {ANALYZE} HTTP/1.1"):
    """As Google's guide to batches writes one, with CRLF and no IDs."""
    part = "--b\r\nContent-Type: application/http\r\n\r\n{}\r\nAccept: */*\r\n\r\n{}\r\n"
    return "".join(part.format(line, json.dumps(body)) for body in bodies) + "--b--\r\n"


def test_a_model_without_a_class_for_hate_has_no_identity_attack(client):
    body = comment(INSULT, ["IDENTITY_ATTACK"])
    with google(client) as api, pytest.raises(HttpError, match="attribute: IDENTITY_ATTACK"):
        api.comments().analyze(body=body, fields="attributeScores").execute()


def test_each_part_of_a_batch_gets_the_reply_that_it_would_get_alone(client):
    texts = [*TEXTS[:40], "", "こんにちは", "a\r\n\r\n--b-- + <é> 🙄", "you clown " * 2000]
    bodies = {text: comment(text) for text in texts} | {"x": comment("a", ["THREAT"])}
    found = batched(client, bodies)
    for name, body in bodies.items():
        alone = client.post(ANALYZE, body, params={"key": "a key"})
        if alone.ok:
            assert rounded(found[name]) == rounded(alone.json())
        else:
            assert (found[name].status_code, found[name].content) == (400, alone.content)
    assert sum(isinstance(each, HttpError) for each in found.values()) == 3


def rounded(reply):
    return json.loads(json.dumps(reply), parse_float=lambda number: round(float(number), 6))


@pytest.mark.parametrize(("key", "status"), [(None, 403), ("another", 400)])
def test_a_batch_needs_the_key(client, key, status):
    scored = len(client.scorer.batches)
    with pytest.raises(HttpError) as raised:
        batched(client, {"1": comment(INSULT)}, key)
    assert (raised.value.status_code, len(client.scorer.batches)) == (status, scored)


def test_a_batch_of_the_most_parts_with_one_key_for_all(client):
    bodies = [comment("a") | {"clientToken": str(n)} for n in range(1, 1001)]
    reply = client.post("/batch?key=a+key", data=by_hand(*bodies), headers=MIXED)
    message = email.message_from_string(
        f"Content-Type: {reply.headers['Content-Type']}\n\n{reply.text}"
    )
    parts = [
        json.loads(part.get_payload().partition("\r\n\r\n")[2]) for part in message.get_payload()
    ]
    assert [part["clientToken"] for part in parts] == [body["clientToken"] for body in bodies]


@pytest.mark.parametrize(
    ("body", "headers", "cause"),
    [
        (by_hand(*[{}] * 1001), MIXED, "1 to 1000"),
        (by_hand(), MIXED, "1 to 1000"),
        (by_hand({})[:-7], MIXED, "closing boundary"),
        (by_hand({}), {}, "multipart/mixed"),
        (by_hand({}, line="POST /predict HTTP/1.1"), MIXED, "must be a POST to"),
    ],
    ids=["too many", "none", "cut short", "no type", "other route"],
)
def test_a_bad_batch_gets_its_cause(client, body, headers, cause):
    reply = client.post("/batch?key=a+key", data=body, headers=headers)
    assert reply.status_code == 400
    assert cause in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    ("module", "limit", "status"), [(app, "MAX_BODY", 400), (service, "MOST_SHORT", 503)]
)
def test_a_batch_has_the_limits_of_a_request(client, monkeypatch, module, limit, status):
    monkeypatch.setattr(module, limit, 0)
    with pytest.raises(HttpError) as raised:
        batched(client, {"1": comment(INSULT)})
    assert raised.value.status_code == status


_PIECES = [b"\n--b", b"\n", b"\r\n", b"\r", b" ", b"Content-ID:", b"\xff", b"POST /a?key=", b"--"]


@given(st.lists(st.sampled_from(_PIECES), max_size=30))
def test_any_body_is_read_or_refused_and_no_id_can_start_a_header(pieces):
    try:
        parts = batches.read_parts(MIXED["Content-Type"], b"--b\n%s\n--b--" % b"".join(pieces))
    except Refusal as refusal:
        assert refusal.error.code == 400
    else:
        assert not {*b"\r\n"} & {*b"".join(part.content_id for part in parts)}


@pytest.mark.parametrize(
    ("headers", "root"),
    [
        ({"Host": "localhost:8000"}, "http://localhost:8000/"),
        ({"Host": "[::1]:8000"}, "http://[::1]:8000/"),
        ({"Host": "example.org"}, "https://example.org/"),
        ({"Host": "example.org:8443", "X-Forwarded-Proto": "http"}, "https://example.org:8443/"),
        ({"Host": "localhost", "X-Forwarded-Proto": "https"}, "https://localhost/"),
        ({"Host": "localhost", "Forwarded": "proto=https"}, "https://localhost/"),
    ],
)
def test_only_a_local_client_is_sent_to_plain_http(client, headers, root):
    document = requests.get(client.url + DISCOVERY, headers=headers, timeout=30).json()
    assert (document["rootUrl"], document["baseUrl"]) == (root, root)


def test_a_public_url_is_given_to_every_client(model):
    with serving(model, public_url="https://example.org/scores") as client:
        assert client.get(DISCOVERY).json()["rootUrl"] == "https://example.org/scores/"
    with pytest.raises(LongtailError, match="--public-url"):
        app.ServerSettings(public_url="example.org")
