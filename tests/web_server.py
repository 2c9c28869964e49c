"""The web server in a thread on loopback, with a model that a test can hold up."""

import socket
import threading
import time
from contextlib import contextmanager

import requests
from googleapiclient import discovery
from prometheus_client.parser import text_string_to_metric_families

from longtail.models.model import Model
from longtail.models.registry import Scorer
from longtail.server import connections
from longtail.server.app import ServerSettings, build_app
from longtail.server.service import Service

ANALYZE = "/v1alpha1/comments:analyze"
DISCOVERY = "/$discovery/rest?version=v1alpha1"


class GatedScorer(Scorer):
    """Records each batch, and scores it once the gate is open. It fails on the word "faulty"."""

    def __init__(self, scorer):
        self.scorer, self.batches, self.gate = scorer, [], threading.Event()
        self.device, self.precision, self.runtime = scorer.device, scorer.precision, "gated"
        self.max_characters = scorer.max_characters
        self.gate.set()

    def encode(self, normalised):
        return list(normalised)

    def truncated(self, encoded):
        return self.scorer.truncated(self.scorer.encode(encoded))

    def score(self, encoded):
        self.batches.append(encoded)
        assert self.gate.wait(30)
        if any("faulty" in text for text in encoded):
            raise RuntimeError(f"cannot score {encoded}")
        return self.scorer.logits(encoded)


class Client:
    def __init__(self, port, scorer):
        self.port, self.url, self.scorer = port, f"http://127.0.0.1:{port}", scorer

    def get(self, route):
        return requests.get(self.url + route, timeout=30)

    def post(self, route, body=None, **options):
        return requests.post(self.url + route, json=body, timeout=30, **options)

    def predict(self, **body):
        return self.post("/predict", body)

    def analyze(self, text="what a day", attributes=("TOXICITY",), **more):
        body = {"comment": {"text": text}, "requestedAttributes": {name: {} for name in attributes}}
        return self.post(ANALYZE, body | more)

    def metrics(self):
        return {
            (sample.name, *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(self.get("/metrics").text)
            for sample in family.samples
        }

    def wait_for_metric(self, line):
        wait_until(lambda: f"{line}\n" in self.get("/metrics").text)


def google(client, key="a key"):
    url = client.url + DISCOVERY
    return discovery.build("commentanalyzer", "v1alpha1", developerKey=key, discoveryServiceUrl=url)


def batched(client, bodies, key="a key"):
    """Each request's reply or error, by the ID under which it was sent."""
    found = {}
    with google(client, key) as api:
        batch = api.new_batch_http_request(
            lambda n, reply, error: found.update({n: error or reply})
        )
        comments = api.comments()
        for name, body in bodies.items():
            batch.add(comments.analyze(body=body), request_id=name)
        batch.execute()
    return found


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextmanager
def serving(model, key=None, gated=True, **settings):
    scorer = GatedScorer(model.scorer) if gated else model.scorer
    service = Service(
        Model(model.description, model.normalise, scorer, model.folder), "f1ngerpr1nt"
    )
    server = connections.Server(build_app(service, ServerSettings(key, **settings)))
    with connections.listen(socket.AF_INET, ("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield Client(listener.getsockname()[1], scorer)
        finally:
            if gated:
                scorer.gate.set()
            server.should_exit = True
            thread.join()
            service.queue.close()
