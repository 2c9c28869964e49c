import random

import pyarrow as pa
import pytest

from longtail import LongtailError
from longtail.corpora.pool import build_pool
from longtail.corpora.splits import Splits
from longtail.corpora.splitting import SplitSettings, draw_split
from longtail.corpora.twins import twin_key
from longtail.shards import read_shards


def table(rows):
    columns = {"id": pa.string(), "text": pa.string(), "label": pa.int64()}
    rows = [{"id": str(n), "text": text, "label": label} for n, (text, label) in enumerate(rows)]
    return pa.Table.from_pylist(rows, pa.schema(columns))


def whole(rows, **tests):
    tests = {name: table(test) for name, test in tests.items()}
    return Splits("set", ["fine", "hate"], ["hate"], table(rows), table([]), tests)


def split(rows, seed=0, **tests):
    return draw_split(whole(rows, **tests), SplitSettings(seed=seed, validation=0.1, test=0.2))


ROWS = [(f"tweet {number}", int(number < 20)) for number in range(200)]


def test_twins():
    same = [
        "RT @a: Don't go, Tom &amp; Jo! http://t.co/x",
        "dont go tom & jo URL",
        "DON’T GO TOM JO…",
    ]
    assert len(set(map(twin_key, same))) == 1
    different = ["go", "go 😂", "go 2", "art", "a", "gö"]
    assert len(set(map(twin_key, different))) == len(different)


def test_the_split_is_stratified_seeded_and_free_of_row_order():
    splits, account = split(ROWS)
    assert account["validation"] == {"fine": 18, "hate": 2}
    assert account["test"] == {"set": {"fine": 36, "hate": 4}}

    def held_out(splits):
        return set(splits.tests["set"]["text"].to_pylist())

    assert held_out(splits) == held_out(split(ROWS[::-1])[0]) != held_out(split(ROWS, seed=1)[0])


@pytest.mark.parametrize("seed", range(8))
def test_twins_stay_on_one_side_and_no_row_is_lost(seed):
    chance = random.Random(seed)
    spellings = ["tweet {}", "RT @a Tweet {}!", "tweet {} URL"]
    numbers = [chance.randrange(150) for _ in range(300)]
    splits, _ = split([(chance.choice(spellings).format(n), chance.randrange(2)) for n in numbers])
    ids = [[int(identity) for identity in side["id"].to_pylist()] for side in splits.tables]
    assert sorted(row for side in ids for row in side) == list(range(300))
    assert sum(len({numbers[row] for row in side}) for side in ids) == len(set(numbers))


def test_an_official_test_stays_whole_and_its_twins_leave_training():
    official = [("@a TWEET 7", 1), ("tweet 7!", 1), ("new", 0)]
    splits, account = split([*ROWS, (" ", 0), ("Tweet 7.", 0)], official=official)
    assert splits.tests == {"official": table(official)}
    assert account["dropped"] == {"empty_text": 1, "twin_of_test": 2}
    assert len(splits.training) + len(splits.validation) == 199


def test_a_class_too_small_to_split_is_named():
    with pytest.raises(LongtailError, match=r"'hate' of set is too small.*its 3 tweets"):
        split(ROWS[17:])


def pool(tmp_path, tweets, limit=None, seed=0):
    gold = whole([("gold one", 0)], test=[("gold two", 1)])
    pairs = [(str(number), text) for number, text in enumerate(tweets)]
    account = build_pool(pairs, gold, tmp_path / "pool", limit=limit, shard_size=2, seed=seed)
    return account, [shard["text"].to_pylist() for shard in read_shards(tmp_path / "pool")]


def test_the_pool_counts_what_it_drops(tmp_path):
    account, texts = pool(tmp_path, ["a", "Gold one!", "", "b", "@x A", "gold two", "c"])
    assert texts == [["a", "b"], ["c"]]
    dropped = {"empty_text": 1, "twin_of_gold": 2, "twin_in_pool": 1, "not_sampled": 0}
    assert account == {"read": 7, "kept": 3, "dropped": dropped}


def test_a_limited_pool_is_a_seeded_uniform_sample(tmp_path):
    def sample(seed):
        texts = pool(tmp_path, map(str, range(2000)), limit=200, seed=seed)[1]
        return [int(text) for shard in texts for text in shard]

    first = sample(0)
    assert first == sample(0) != sample(1)
    assert len(set(first)) == 200
    assert all(30 < sum(n // 500 == quarter for n in first) < 70 for quarter in range(4))
