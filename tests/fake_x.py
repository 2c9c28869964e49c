"""A server that answers as the X API v2's lookup of posts is documented to."""

import json
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit


def problem(kind, tweet_id, resource_type="tweet"):
    return {
        "type": f"https://api.x.com/2/problems/{kind}",
        "resource_type": resource_type,
        "resource_id": str(tweet_id),
    }


class FakeX:
    TOKEN = "AAAA%2Fsecret-token"

    def __init__(self):
        self.gone = {}  # ID: the kind of problem
        self.flaky = Counter()  # ID: how many times it meets an internal error
        self.long = set()
        self.edited = {}  # old ID: newest ID
        self.script = []  # what the next requests meet: None, "stall", "cut" or a whole reply
        self.requests = []
        self.charged = Counter()
        self.stalling, self.release = threading.Event(), threading.Event()

    def reply(self, ids, query):
        noun = "post" if "post.fields" in query else "tweet"
        fields = query[f"{noun}.fields"][0].split(",")
        data, errors = [], []
        for tweet_id in ids:
            if self.flaky[tweet_id]:
                self.flaky[tweet_id] -= 1
                errors.append(problem("internal-error", tweet_id, noun))
            elif tweet_id in self.gone:
                errors.append(problem(self.gone[tweet_id], tweet_id, noun))
            else:
                self.charged[tweet_id] += 1
                newest = self.edited.get(tweet_id, tweet_id)
                history = list(map(str, sorted({tweet_id, newest})))
                post = {"id": str(newest), "text": f"tweet {newest}", "author_id": "7"}
                if tweet_id in self.long and f"note_{noun}" in fields:
                    post[f"note_{noun}"] = {"text": f"tweet {newest}, in full"}
                data.append(post | {f"edit_history_{noun}_ids": history})
                errors.append(problem("resource-not-found", tweet_id, "user"))
        return {key: value for key, value in {"data": data, "errors": errors}.items() if value}

    def handler(fake):
        class Handler(BaseHTTPRequestHandler):
            def send(self, status, content, headers=(), cut=0):
                body = json.dumps(content).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **dict(headers)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body[: len(body) - cut])

            def do_GET(self):
                url = urlsplit(self.path)
                query = parse_qs(url.query)
                if self.headers["Authorization"] != f"Bearer {fake.TOKEN}":
                    return self.send(401, {"title": "Unauthorized"})
                valid = re.fullmatch(r"\d{1,19}(,\d{1,19}){0,99}", query["ids"][0])
                if url.path != "/2/tweets" or not valid:
                    return self.send(400, {"title": "Invalid Request"})
                ids = list(map(int, query["ids"][0].split(",")))
                fake.requests.append(ids)
                event = fake.script.pop(0) if fake.script else None
                if isinstance(event, tuple):
                    return self.send(*event)
                content = fake.reply(ids, query)
                if event == "stall":
                    fake.stalling.set()
                    return fake.release.wait(60)
                return self.send(200, content, cut=10 if event == "cut" else 0)

        return Handler
