import random
from dataclasses import replace
from datetime import date

import pyarrow as pa
import pytest

from longtail.core.errors import LongtailError
from longtail.core.params import Params
from longtail.core.shards import read_shards
from longtail.core.splits import Splits
from longtail.datasets.pool import PoolTweet, build_pool
from longtail.datasets.settings import SplitSettings
from longtail.datasets.split import draw_split
from longtail.datasets.tables.dates import tweet_date
from longtail.text.duplicates import near_duplicate_key
from tests.building import ROOT


def table(rows):
    """From tuples of text, label and, if any, author and date."""
    schema = dict.fromkeys(["id", "text", "label", "author", "date"], pa.string())
    rows = [dict(zip(schema, (str(n), *row, "", ""), strict=False)) for n, row in enumerate(rows)]
    return pa.Table.from_pylist(rows, pa.schema(schema | {"label": pa.int64()}))


def whole(rows, **tests):
    tests = {name: table(test) for name, test in tests.items()}
    return Splits("set", ["fine", "hate"], ["hate"], table(rows), table([]), tests)


def split(rows, official=None, growing=False, **changes):
    settings = {"seed": 0, "validation": 0.1, "test": 0.2, "by_author": False, "draw_test": False}
    settings |= dict.fromkeys(["validation_from", "test_from", "day_first"]) | changes
    tests = {"official": official} if official else {}
    return draw_split(whole(rows, **tests), SplitSettings(**settings), growing=growing)


def column(splits, name):
    return [set(part[name].to_pylist()) for part in splits.tables]


ROWS = [(f"tweet {number}", int(number < 20)) for number in range(200)]


def test_an_official_validation_set_is_kept_and_its_near_duplicates_leave_training():
    official = table([("Tweet 0!", 1), ("held out", 0), ("tested", 0)])
    listed = replace(whole(ROWS, official=[("Tested.", 0)]), validation=official)
    settings = Params(ROOT / "params.yaml").get("split", SplitSettings)
    splits, metrics = draw_split(listed, settings)
    assert splits.validation["text"].to_pylist() == ["Tweet 0!", "held out"]
    assert splits.training["text"].to_pylist() == [text for text, _ in ROWS[1:]]
    assert metrics["dropped"] == {"empty_text": 0, "twin_of_test": 1, "twin_on_another_side": 1}
    with pytest.raises(LongtailError, match="a validation set of its own"):
        draw_split(listed, settings.model_copy(update={"validation_from": date(2024, 1, 1)}))


def test_emoji_keep_posts_apart():
    assert (
        len({near_duplicate_key(f"we love {emoji}") for emoji in ("🌧", "🌞", "👋🏽", "👋🏿")}) == 4
    )


def test_near_duplicates():
    same = [
        "RT @a: Don't go, Tom &amp; Jo! http://t.co/x",
        "dont go tom & jo URL",
        "DON’T GO TOM JO…",
    ]
    assert len(set(map(near_duplicate_key, same))) == 1
    different = ["go", "go 😂", "go 2", "art", "a", "gö"]
    assert len(set(map(near_duplicate_key, different))) == len(different)


def test_the_split_is_stratified_seeded_and_free_of_row_order():
    splits, metrics = split(ROWS)
    assert metrics["validation"] == {"fine": 18, "hate": 2}
    assert metrics["test"] == {"set": {"fine": 36, "hate": 4}}

    def held_out(splits):
        return set(splits.tests["set"]["text"].to_pylist())

    assert held_out(splits) == held_out(split(ROWS[::-1])[0]) != held_out(split(ROWS, seed=1)[0])


@pytest.mark.parametrize("seed", range(8))
def test_near_duplicates_stay_in_one_split_and_no_row_is_lost(seed):
    chance = random.Random(seed)
    spellings = ["tweet {}", "RT @a Tweet {}!", "tweet {} URL"]
    numbers = [chance.randrange(150) for _ in range(300)]
    splits, _ = split([(chance.choice(spellings).format(n), chance.randrange(2)) for n in numbers])
    ids = [[int(tweet_id) for tweet_id in part["id"].to_pylist()] for part in splits.tables]
    assert sorted(row for part in ids for row in part) == list(range(300))
    assert sum(len({numbers[row] for row in part}) for part in ids) == len(set(numbers))


def test_an_official_test_stays_whole_and_its_near_duplicates_leave_training():
    official = [("@a TWEET 7", 1), ("tweet 7!", 1), ("new", 0)]
    splits, metrics = split([*ROWS, (" ", 0), ("Tweet 7.", 0)], official=official)
    assert splits.tests == {"official": table(official)}
    assert metrics["dropped"] == {"empty_text": 1, "twin_of_test": 2}
    assert len(splits.training) + len(splits.validation) == 199


def test_a_class_too_small_to_split_is_named():
    with pytest.raises(LongtailError, match=r"'hate' of set is too small.*its 3 tweets"):
        split(ROWS[17:])


def test_new_rows_never_move_old_ones_in_a_growing_set():
    rows = [(f"tweet {number}", number % 2) for number in range(3000)]
    before, after = (column(split(part, growing=True)[0], "text") for part in (rows[:200], rows))
    assert all(old <= new for old, new in zip(before, after, strict=True))
    assert [len(part) / 3000 for part in after] == pytest.approx([0.7, 0.1, 0.2], abs=0.025)


@pytest.mark.parametrize("growing", [False, True])
def test_authors_stay_in_one_split_and_so_do_near_duplicates(growing):
    rows = [(f"tweet {n % 500}", int(n % 500 < 150), f"author {n % 83}") for n in range(600)]
    splits, metrics = split(rows, growing=growing, by_author=True)
    for parts in (column(splits, "author"), column(splits, "text")):
        assert sum(map(len, parts)) == len(set.union(*parts))
    assert sum(map(len, splits.tables)) + metrics["dropped"]["twin_on_another_side"] == 600
    with pytest.raises(LongtailError, match="no tweet's author is known"):
        split(ROWS, by_author=True)


@pytest.mark.parametrize("seed", range(10))
def test_the_few_authors_of_a_scarce_class_reach_every_split(seed):
    rows = [(f"tweet {n}", 0, f"author {n % 300}") for n in range(900)]
    rows += [(f"hate {n}", 1, f"author {n if n < 3 else 3}") for n in range(100)]
    splits, _ = split(rows, by_author=True, seed=seed)
    assert column(splits, "label") == [{0, 1}] * 3


def test_a_test_set_can_be_drawn_beside_the_official_one():
    splits, metrics = split(ROWS, official=[("other", 0)], draw_test=True)
    assert metrics["test"] == {"official": {"fine": 1, "hate": 0}, "set": {"fine": 36, "hate": 4}}
    assert sum(map(len, splits.tables)) == len(set.union(*column(splits, "text"))) == 201


def test_a_class_from_a_handful_of_authors_is_measured():
    rows = [
        (text, label, "busy" if label and n > 7 else str(n)) for n, (text, label) in enumerate(ROWS)
    ]
    assert split(rows)[1]["authors"]["hate"] == {"authors": 9, "tweets": 20, "share_of_top_5": 0.8}


def test_a_split_by_date():
    rows = [(f"tweet {n}", n % 2, "", f"2024-0{1 + n // 10}-01") for n in range(40)]
    rows.append(("Tweet 39!", 1, "", "2024-01-01"))
    splits, metrics = split(rows, validation_from="2024-03-01", test_from="2024-03-02")
    assert column(splits, "date") == [{"2024-01-01", "2024-02-01"}, {"2024-03-01"}, {"2024-04-01"}]
    assert metrics["dropped"]["twin_on_another_side"] == 1


@pytest.mark.parametrize(
    "written",
    [
        *("2018-10-11", "2018/10/11 09:00", "20181011", "11 Oct 2018", "October 11, 2018"),
        *("Thu Oct 11 20:19:24 +0000 2018", "2018-10-10T23:00:00-05:00", "1539289164"),
    ],
)
def test_dates_as_people_write_them(written):
    assert tweet_date(written, "1", None) == date(2018, 10, 11)


def test_a_doubtful_date_is_never_guessed():
    with pytest.raises(LongtailError, match="could be 2024-01-02 or 2024-02-01"):
        tweet_date("01/02/2024", "1", None)
    assert tweet_date("01/02/2024", "1", True) == date(2024, 2, 1)
    assert tweet_date("13.02.2024", "1", None) == date(2024, 2, 13)
    for written in ("March 2024", "45321", "soon", ""):
        with pytest.raises(LongtailError):
            tweet_date(written, "1", None)


def test_an_id_gives_its_tweets_date():
    # X's documentation dates this post Wed Oct 10 20:19:24 +0000 2018.
    assert tweet_date("", "1050118621198921728", None) == date(2018, 10, 10)
    assert tweet_date("", "1050118621198920000", None) == date(2018, 10, 10)
    for rounded in ("1050100000000000000", "1.0501E+18"):
        with pytest.raises(LongtailError, match="has neither"):
            tweet_date("", rounded, None)


def pool(tmp_path, tweets, limit=None, seed=0):
    gold = whole([("gold one", 0)], test=[("gold two", 1)])
    pairs = [PoolTweet(str(number), text) for number, text in enumerate(tweets)]
    metrics = build_pool(pairs, gold, tmp_path / "pool", limit=limit, shard_size=2, seed=seed)
    return metrics, [shard["text"].to_pylist() for shard in read_shards(tmp_path / "pool")]


def test_the_pool_counts_what_it_drops(tmp_path):
    metrics, texts = pool(tmp_path, ["a", "Gold one!", "", "b", "@x A", "gold two", "c"])
    assert texts == [["a", "b"], ["c"]]
    dropped = {"empty_text": 1, "twin_of_gold": 2, "twin_in_pool": 1, "not_sampled": 0}
    assert metrics == {"read": 7, "kept": 3, "dropped": dropped}


def test_a_limited_pool_is_a_seeded_uniform_sample(tmp_path):
    def sample(seed):
        texts = pool(tmp_path, map(str, range(2000)), limit=200, seed=seed)[1]
        return [int(text) for shard in texts for text in shard]

    first = sample(0)
    assert first == sample(0) != sample(1)
    assert len(set(first)) == 200
    assert all(30 < sum(n // 500 == quarter for n in first) < 70 for quarter in range(4))


def test_a_shard_of_long_posts_ends_early(tmp_path, monkeypatch):
    monkeypatch.setattr("longtail.datasets.pool._MEAN_CHARACTERS", 1)
    long = "x" * 10_000
    assert pool(tmp_path, [long, "a", "b"])[1] == [[long], ["a", "b"]]
