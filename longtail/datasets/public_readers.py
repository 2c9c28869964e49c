"""Reading the public sets that give a post several labels, or are not one plain table.

Each reader takes the set's files, and gives posts with a class and with any further `answers`.
"""

import csv
import io
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from longtail.datasets.annotations import Tweet

_TABS: dict[str, Any] = {"delimiter": "\t"}
_BARE_TABS = _TABS | {"quoting": csv.QUOTE_NONE}
_JIGSAW = {"hate": "identity_hate", "threat": "threat", "insult": "insult", "profanity": "obscene"}
_SPANS = {"hate": "Identity", "threat": "Threat", "insult": "Insu", "profanity": "Profane"}
_TOLD = {"hate": ("homophobia", "racism", "misogyny", "xenophobia"), "sexism": ("misogyny",)}
_TOLD |= {"insult": ("insult",), "profanity": ("obscene",)}


def _rows(path: Path, **dialect: Any) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream, **dialect))


def _post(text: str, label: str, answers: Mapping[str, bool | None], path: Path) -> Tweet:
    """The file's name states the split."""
    split = "test" if "test" in path.name else "validation" if "dev" in path.name else "training"
    known = {name: float(answer) for name, answer in answers.items() if answer is not None}
    return Tweet("", text.strip(), label, split=split, answers=known)


def _agreed(votes: int, raters: int) -> bool | None:
    """A minority's yes is no answer."""
    return 2 * votes >= raters or (None if votes else False)


def jigsaw(paths: Sequence[Path]) -> Iterator[Tweet]:
    """The files overlap. Each in `by_label` lists every training comment that has one label."""
    listed = {
        path.name.removesuffix("_comments.csv"): {row["id"]: row for row in _rows(path)}
        for path in paths
        if path.parent.name == "by_label"
    }
    posts = {}
    for key, row in (listed["threat"] | listed["identity_hate"]).items():
        answers = {label: key in listed[column] for label, column in _JIGSAW.items()}
        posts[key] = _post(row["comment_text"], "toxic", answers, Path("train"))
    for path in sorted(paths, key=lambda path: "test" in path.name):
        for row in _rows(path) if path.parent.name != "by_label" else ():
            answers = {label: row[column] == "1" for label, column in _JIGSAW.items()}
            toxic = row["toxic"] == "1" or any(answers.values())
            posts[row["id"]] = _post(
                row["comment_text"], "toxic" if toxic else "clean", answers, path
            )
    yield from posts.values()


def toxic_spans(paths: Sequence[Path]) -> Iterator[Tweet]:
    """Only the raters who marked a span said what kind of harm a comment does."""
    comments, annotations, spans = map(_rows, paths)
    kinds = defaultdict[str, set[str]](set)
    for span in spans:
        kinds[span["annotation"]] |= {k for k in _SPANS if span["type"].startswith(_SPANS[k])}
    raters, votes = Counter[str](), Counter[tuple[str, str]]()
    for row in annotations:
        if row["annotation"] in kinds:
            raters[row["comment_id"]] += 1
            votes.update((row["comment_id"], kind) for kind in kinds[row["annotation"]])
    for row in comments:
        count, label = raters[key := row["comment_id"]], ""
        answers = {kind: _agreed(votes[key, kind], count) for kind in _SPANS}
        if count > 1:
            label = "identity_attack" if answers["hate"] else "other"
        yield _post(row["comment_text"], label, answers, paths[0])


def ghc(paths: Sequence[Path]) -> Iterator[Tweet]:
    for path in paths:
        for row in _rows(path, **_TABS):
            label = "hate" if "1" in (row["hd"], row["cv"]) else "not_hate"
            yield _post(row["text"], label, {"threat": row["cv"] == "1"}, path)


def cad(paths: Sequence[Path]) -> Iterator[Tweet]:
    """Abuse of a group may be an insult too, so that answer is left open."""
    for path in paths:
        for row in _rows(path, **_TABS):
            kinds, answers = row["labels"], {}
            if "Abuse" not in kinds:
                answers = dict.fromkeys(("insult", "threat", "sexism"), False)
            elif "Person" in kinds:
                answers = {"insult": True}
            label = "hate" if "Identity" in kinds else "not_hate"
            yield _post(row["text"].replace("[linebreak]", "\n"), label, answers, path)


def identity_remarks(paths: Sequence[Path]) -> Iterator[Tweet]:
    for row in _rows(paths[0], **_BARE_TABS):
        abusive = row["LABEL"] == "ABUSE"
        answers = {"sexism": abusive and row["TARGET"] in ("Women", "Frauen")}
        text = row["#SENTENCE_FROM_TWEET"].strip('"')
        yield _post(text, "abuse" if abusive else "other", answers, paths[0])


def germeval(paths: Sequence[Path]) -> Iterator[Tweet]:
    """A tweet has only its gravest kind, so a milder one may apply too."""
    for path in paths:
        for row in _rows(path, fieldnames=("text", "label", "kind"), **_BARE_TABS):
            answers = {"INSULT": {"insult": True}, "PROFANITY": {"profanity": True}}
            text = row["text"].replace("|LBR|", "\n")
            yield _post(text, row["label"], answers.get(row["kind"], {}), path)


def toldbr(paths: Sequence[Path]) -> Iterator[Tweet]:
    """Each cell counts three raters' votes. As for its authors, one vote makes a tweet toxic."""
    for row in _rows(paths[0]):
        votes = {label: max(int(float(row[name])) for name in _TOLD[label]) for label in _TOLD}
        answers = {label: _agreed(count, 3) for label, count in votes.items()}
        yield _post(row["text"], "toxic" if any(votes.values()) else "clean", answers, paths[0])


def mlma(language: str, paths: Sequence[Path]) -> Iterator[Tweet]:
    """A tweet that some raters call normal and others hostile has no class."""
    table = zipfile.Path(paths[0], f"hate_speech_mlma/{language}_dataset.csv").read_bytes()
    for row in csv.DictReader(io.StringIO(table.decode(), newline="")):
        kinds = set(row["sentiment"].split("_"))
        label = "normal" if kinds == {"normal"} else "" if "normal" in kinds else "hostile"
        yield _post(row["tweet"], label, {}, paths[0])
