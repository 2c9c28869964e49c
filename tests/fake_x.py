"""A server that answers as the X API v2's lookup of posts is documented to."""

import json
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

# Some of what X's OpenAPI specification allows, in its older and its newer spelling.
_SHARED = {"id", "text", "created_at", "lang"}
ALLOWED = {
    "tweet": {
        "tweet.fields": _SHARED | {"note_tweet", "author_id", "edit_history_tweet_ids"},
        "expansions": {"author_id", "edit_history_tweet_ids", "referenced_tweets.id"},
    },
    "post": {
        "post.fields": _SHARED | {"note_post"},
        "expansions": {"author_id", "edit_history_post_ids", "referenced_posts"},
    },
}


def spelling(query):
    return "post" if "post.fields" in query else "tweet"


def violations(query):
    allowed = ALLOWED[spelling(query)]
    if not re.fullmatch(r"\d{1,19}(,\d{1,19}){0,99}", query.get("ids", [""])[0]):
        yield "The `ids` query parameter is not valid"
    for name in query.keys() - {"ids"}:
        for value in query[name][0].split(","):
            if value not in allowed.get(name, ()):
                yield f"The `{name}` query parameter value [{value}] is not allowed"


def invalid_request(messages):
    return {
        "errors": [{"message": message} for message in messages],
        "title": "Invalid Request",
        "detail": "One or more parameters to your request was invalid.",
        "type": "https://api.x.com/2/problems/invalid-request",
    }


def problem(kind, tweet_id, resource_type="tweet"):
    return {
        "type": f"https://api.x.com/2/problems/{kind}",
        "title": kind,
        "detail": f"There is a problem with the {resource_type} [{tweet_id}].",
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
        noun = spelling(query)
        fields = {field for name in ALLOWED[noun] for field in query.get(name, [""])[0].split(",")}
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
                post = {"id": str(newest), "text": f"tweet {newest}"}
                optional = {"author_id": "7", f"edit_history_{noun}_ids": history}
                if tweet_id in self.long:
                    optional[f"note_{noun}"] = {"text": f"tweet {newest}, in full"}
                data.append(post | {key: optional[key] for key in optional.keys() & fields})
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
                if url.path != "/2/tweets":
                    return self.send(404, {"title": "Not Found"})
                if messages := list(violations(query)):
                    return self.send(400, invalid_request(messages))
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
