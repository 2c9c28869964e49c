"""Clients that stall, vanish or ask for too much, and the others who must still be answered."""

import json
import os
import re
import resource
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPConnection

import pytest

import longtail
from longtail.models.folder import scoring_fingerprint
from longtail.server import app, connections, service
from tests.building import INSULT, PRAISE, sample_rows
from tests.web_server import ANALYZE, Client, serving, wait_until

LONG = " ".join(row["text"] for row in sample_rows()[:300])
GONE = ("longtail_requests_total", "/predict", "499")
UNREAD = b"GET /static-offline-docs/swagger-ui-bundle.js HTTP/1.1\r\nHost: a\r\n\r\n" * 20


@pytest.fixture(scope="module")
def model(trained):
    return longtail.load(trained("linear"))


@pytest.fixture
def connect():
    """A function that opens a connection, sends some bytes and leaves it open."""
    with ExitStack() as stack:

        def open_and_send(client, sent=b""):
            connection = socket.create_connection(("127.0.0.1", client.port), timeout=30)
            stack.enter_context(connection).sendall(sent)
            return connection

        yield open_and_send


def request(text, missing=0):
    body = json.dumps({"text": text}).encode()
    head = b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n"
    return head % (len(body) + missing) + body


def is_closed(connection):
    """As a write shows, since a read would let a blocked reply go on."""
    try:
        connection.send(b"G")
    except ConnectionError:
        return True
    return False


@pytest.mark.parametrize("sent", [b"", b"GET /hea", UNREAD], ids=["silent", "slow", "not reading"])
def test_a_connection_that_keeps_the_server_waiting_is_closed(model, connect, monkeypatch, sent):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0.1)
    with serving(model) as client:
        connection = connect(client, sent)
        wait_until(lambda: is_closed(connection))


def test_the_oldest_waiting_connection_makes_way_and_one_being_scored_never(
    model, connect, monkeypatch
):
    monkeypatch.setattr(connections, "MOST_CONNECTIONS", 3)
    with serving(model) as client:
        client.scorer.gate.clear()
        scored = connect(client, request(PRAISE))
        wait_until(lambda: client.scorer.batches)
        older, newer = connect(client), connect(client)
        assert client.get("/health").ok
        assert older.recv(1) == b""
        client.scorer.gate.set()
        newer.sendall(request(PRAISE))
        assert scored.recv(12) == newer.recv(12) == b"HTTP/1.1 200"


def test_a_stalled_upload_makes_way_for_a_new_one(model, connect, monkeypatch):
    monkeypatch.setattr(app, "MAX_HELD", 1000)
    with serving(model) as client:
        older = connect(client, request("a" * 450, missing=1))
        assert client.get("/health").ok
        newer = connect(client, request("a" * 450, missing=1))
        assert client.predict(text="a" * 300).ok
        newer.sendall(b" ")
        assert (older.recv(12), newer.recv(12)) == (b"HTTP/1.1 408", b"HTTP/1.1 200")


@pytest.mark.parametrize(
    ("queue", "text"), [("short", PRAISE), ("long", LONG)], ids=["short", "long"]
)
def test_a_request_whose_client_has_gone_is_not_scored_and_holds_no_place(
    model, connect, monkeypatch, queue, text
):
    monkeypatch.setattr(service, f"MOST_{queue.upper()}", 1)
    with serving(model) as client:
        client.scorer.gate.clear()
        connect(client, request("first"))
        wait_until(lambda: client.scorer.batches)
        for count in (1.0, 2.0):
            gone = connect(client, request(text))
            client.wait_for_metric(f'longtail_waiting_requests{{queue="{queue}"}} {count}')
            gone.close()
            wait_until(lambda n=count: client.metrics().get(GONE) == n)
        for _ in range(3):  # the cancellation reaches the queue some turns of the event loop later
            client.metrics()
        client.scorer.gate.set()
        client.wait_for_metric(f'longtail_waiting_requests{{queue="{queue}"}} 0.0')
        assert client.predict(text="last").ok
    assert len(client.scorer.batches) == 2


def test_long_work_stops_in_its_middle_once_its_client_has_gone(model, connect):
    with serving(model) as client:
        client.scorer.gate.clear()
        gone = connect(client, request(LONG))
        wait_until(lambda: client.scorer.batches)
        gone.close()
        wait_until(lambda: GONE in client.metrics())
    assert len(client.scorer.batches) == 1


def test_long_requests_take_turns(model, monkeypatch):
    monkeypatch.setattr(service, "_TURN_SECONDS", 0)
    with serving(model) as client, ThreadPoolExecutor() as pool:
        client.scorer.gate.clear()
        longer = pool.submit(client.predict, text=LONG)
        wait_until(lambda: client.scorer.batches)
        long = pool.submit(client.predict, text="meanwhile " * 250)
        client.wait_for_metric('longtail_waiting_requests{queue="long"} 2.0')
        client.scorer.gate.set()
        assert longer.result().ok
        assert long.result().ok
    turns = ["meanwhile" in batch[0] for batch in client.scorer.batches]
    assert any(turns)
    assert not any(turns[-5:])


def test_the_command_outlasts_its_file_limit_and_ends_on_sigterm(trained, connect):
    """It finishes the request in hand, drops the client that does not read, and logs nothing."""
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)); "
        "from longtail.server import connections; connections.GRACE_SECONDS = 2; "
        "from longtail.cli.app import main; main()"
    )
    arguments = [sys.executable, "-c", script, "serve", trained("linear"), "--port", "0"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    variables = os.environ | {"LONGTAIL_API_KEY": "s3cret"}
    with subprocess.Popen(arguments, env=variables, **streams) as process:
        try:
            line = next(line for line in process.stdout if "http://" in line)
            assert scoring_fingerprint(trained("linear")) in line
            client = Client(int(re.search(r"127\.0\.0\.1:(\d+)", line)[1]), None)
            hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 10_000), hard))  # a Mac's is 256
            for _ in range(260):
                connect(client)
            routes = ("/predict?key=s3cret", f"{ANALYZE}?key=s3cret", "/predict?key=s3cre")
            codes = [client.post(route, {"text": INSULT}).status_code for route in routes]
            assert codes == [200, 400, 401]

            connect(client, UNREAD).recv(1)
            body = json.dumps({"text": INSULT}).encode()
            in_hand = HTTPConnection("127.0.0.1", client.port, timeout=30)
            in_hand.request("POST", "/predict?key=s3cret", b"", {"Content-Length": len(body)})
            assert client.get("/health").ok
            process.send_signal(signal.SIGTERM)

            def closed():
                with socket.socket() as probe:
                    return probe.connect_ex(("127.0.0.1", client.port))

            wait_until(closed)
            in_hand.send(body)
            assert json.load(in_hand.getresponse())["predictions"][0]["label"] == "OFF"
            assert (process.wait(30), process.stdout.read()) == (0, "")
        finally:
            process.kill()
