"""How a public set's files are laid out, and reading them as labelled posts.

A set that gives a post several labels, or is not one plain table, has a reader of its own. It takes
the set's files, and gives posts with a class and with any further `answers`.
"""

import csv
import io
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from longtail.core.errors import LongtailError
from longtail.datasets.annotations import Tweet
from longtail.datasets.rows import as_tweets
from longtail.datasets.tables.columns import Need
from longtail.datasets.tables.delimited import split_line
from longtail.datasets.tables.files import Layout, read_lines
from longtail.datasets.tables.header import find_header
from longtail.datasets.tables.reader import read_rows

NULL = "NULL"  # OLID's label at a level that does not apply to the tweet
_TABS: dict[str, Any] = {"delimiter": "\t"}
_BARE_TABS = _TABS | {"quoting": csv.QUOTE_NONE}
_JIGSAW = {"hate": "identity_hate", "threat": "threat", "insult": "insult", "profanity": "obscene"}
_SPANS = {"hate": "Identity", "threat": "Threat", "insult": "Insu", "profanity": "Profane"}
_TOLD = {"hate": ("homophobia", "racism", "misogyny", "xenophobia"), "sexism": ("misogyny",)}
_TOLD |= {"insult": ("insult",), "profanity": ("obscene",)}


@dataclass(frozen=True)
class OfficialTest:
    tweets: str
    labels: str | None = None  # a file of IDs and labels; None if they are beside the tweets
    label_column: str | None = None  # these two only where they differ from the set's
    text_column: str | None = None


@dataclass(frozen=True)
class DataSet:
    file: str
    label_column: str | None  # None where the file has no header
    labels: Mapping[str, str]  # from the file's labels to class names, in the classes' order
    hate_classes: tuple[str, ...]
    credit: str  # completes "Its labelled posts are", on a model card
    has_text: bool = True
    tests: Mapping[str, OfficialTest] = field(default_factory=dict)
    validation: OfficialTest | None = None
    more_files: tuple[str, ...] = ()  # laid out as `file` is, and joined to it
    text_column: str | None = None  # only if its name is unusual
    split_column: str | None = None  # says train, dev or test; that test set has the set's name
    subclass_column: str | None = None
    subclasses: tuple[str, ...] = ()  # CLASS/VALUE, for each value in that column
    merges_repeats: bool = False  # whether a text that is listed again in a part is kept once
    test_only: bool = False  # whether all of it is one test set
    of_tweets: bool = True  # if not, it gets no dialect test, since that uses a model of tweets
    language: str = "en"
    # In place of the columns above. If it `states_split`, its test set has the set's name.
    reader: Callable[[Sequence[Path]], Iterable[Tweet]] | None = None
    states_split: bool = False
    # As a source of a combined set: what each class or subclass says of the model's labels, where
    # a fraction is a guess; and the labels whose flags stand for each harmful class.
    answers: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    flagged_by: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    mostly_harmless: bool = False  # whether its posts that say no to hate are seldom abusive
    levelled: bool = True  # whether training may weight its answers, and offset its base rate
    halved: bool = False  # whether, when it is left out, half is for choosing and half for testing

    @property
    def files(self) -> list[str]:
        parts = filter(None, [self.validation, *self.tests.values()])
        names = (name for part in parts for name in (part.tweets, part.labels) if name)
        return list(dict.fromkeys([self.file, *self.more_files, *names]))

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(self.labels.values()))

    @property
    def has_test_set(self) -> bool:
        """Whether it has an official one, so that none must be drawn."""
        return bool(self.tests or self.split_column or self.states_split or self.test_only)

    def read_main(self, raw: Path) -> list[Tweet]:
        """The rows of the main files. With a split column, each says which part it is in."""
        paths = [raw / name for name in (self.file, *self.more_files)]
        if self.reader:
            return list(self.reader(paths))
        columns = {"text": self.text_column, "label": self.label_column}
        columns |= {"split": self.split_column, "subclass": self.subclass_column}
        return [t for path in paths for t in self._in_classes(self._read(path, columns), path)]

    def read_test(self, test: OfficialTest, raw: Path) -> list[Tweet]:
        columns = {"text": test.text_column or self.text_column}
        labels = raw / (test.labels or test.tweets)
        if labels == raw / test.tweets:
            tweets = self._read(labels, columns | {"label": test.label_column or self.label_column})
        else:
            tweets = _with_labels(self._read(raw / test.tweets, columns), labels, test)
        return self._in_classes(tweets, labels)

    def _read(self, path: Path, columns: Mapping[str, str | None]) -> list[Tweet]:
        wanted = ["id", *(role for role, name in columns.items() if name or role == "label")]
        need: Need = "text" if self.has_text else "id"
        return as_tweets(path, read_rows(path, Layout(columns), need, wanted), with_split=True)

    def _in_classes(self, tweets: list[Tweet], path: Path) -> list[Tweet]:
        # A test file may give the classes' names where the main file has codes.
        classes = {**{name: name for name in self.classes}, NULL: "", "": "", **self.labels}
        if unknown := [tweet.label for tweet in tweets if tweet.label not in classes]:
            raise LongtailError(
                f"{path} has the label {unknown[0]!r}; use {', '.join(self.labels)}"
            )
        if not any(tweet.label for tweet in tweets):
            raise LongtailError(f"{path} has no labels; name their column in its catalogue entry")
        return [tweet._replace(label=classes[tweet.label]) for tweet in tweets]


def _with_labels(tweets: list[Tweet], path: Path, test: OfficialTest) -> list[Tweet]:
    """The file is a table with a header, or has `id,label` or just a label on each line."""
    layout = Layout({"label": test.label_column})
    lines = [text for _, text in read_lines(path, layout.encoding) if text.strip()]
    if (header := find_header(lines[:1], layout.given)) and header.roles > 1:
        rows = read_rows(path, layout, "id", ("label",))
        pairs = [[row.values["id"], row.values.get("label", "")] for row in rows]
    else:
        pairs = [split_line(text, "\t" if "\t" in text else ",") for text in lines]
    if len(pairs) == len(tweets) and all(len(cells) == 1 for cells in pairs):
        return [t._replace(label=label.strip()) for t, (label,) in zip(tweets, pairs, strict=True)]
    labels = {cells[0].strip(): cells[1].strip() for cells in pairs if len(cells) == 2}
    if missing := [tweet.id for tweet in tweets if tweet.id not in labels]:
        raise LongtailError(
            f"{path} has no label for the ID {missing[0]!r} of {test.tweets}; give each test "
            "tweet a row of its ID and its label"
        )
    return [tweet._replace(label=labels[tweet.id]) for tweet in tweets]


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
    """A tweet has only its gravest kind, so a milder one may apply too. ABUSE degrades a group."""
    answers = {
        "ABUSE": {"hate": True},
        "INSULT": {"hate": False, "insult": True},
        "PROFANITY": {"hate": False, "profanity": True},
    }
    for path in paths:
        for row in _rows(path, fieldnames=("text", "label", "kind"), **_BARE_TABS):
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
        hate = "hateful" in kinds or (False if label == "normal" else None)
        yield _post(row["tweet"], label, {"hate": hate}, paths[0])
