import zipfile
from collections import Counter

import pytest

from longtail.datasets.downloads import FetchSettings
from longtail.datasets.hydration.settings import HydrateSettings, Sources
from longtail.datasets.pool import pool_tweets
from longtail.datasets.settings import PoolSettings
from tests.building import write_params


def solid(path, tmp_path, limit=None, **sources):
    params = write_params(
        tmp_path, {"pool.name": "solid", "pool.path": str(path), "pool.limit": limit}
    )
    settings = params.get("pool", PoolSettings).resolved("olid")
    return list(pool_tweets(settings, tmp_path, Sources(**sources)))


def test_the_shared_tasks_release_in_its_zip(tmp_path):
    rows = 'id\ttext\taverage\tstd\n11\t"stray\t0.2\t0.1\n12\tquotes"\t0.9\t0.1\n'
    with zipfile.ZipFile(tmp_path / "solid.zip", "w") as archive:
        archive.writestr("task_a_distant.tsv", rows)
        archive.writestr("task_b_distant.tsv", rows)
    tweets = solid(tmp_path / "solid.zip", tmp_path)
    assert tweets == [("11", '"stray', 0.2, ""), ("12", 'quotes"', 0.9, "")]


def test_the_public_release_goes_through_hydration(tmp_path, x):
    x.gone = {12: "resource-not-found"}
    (tmp_path / "a.tsv").write_text("id\taverage\tstd\n11\t0.2\t0.1\n12\t0.9\t0.1\n")
    tweets = solid(tmp_path / "a.tsv", tmp_path, max_posts=2)
    assert tweets == [("11", "tweet 11", 0.2, ""), ("12", "", 0.9, "deleted")]


def test_the_pool_gets_what_the_labelled_set_left_of_the_budget(tmp_path):
    hydrate = write_params(tmp_path, {"hydrate.max_posts": 10}).get("hydrate", HydrateSettings)
    assert [hydrate.sources(FetchSettings(mirrors=[]), n).max_posts for n in (7, 12)] == [3, 0]


@pytest.mark.slow
def test_the_real_sample_has_its_published_counts(mirror, tmp_path, cache_home):
    tweets = solid(mirror / "solid", tmp_path, archives=[mirror / "archives"])
    assert Counter(tweet.missing for tweet in tweets) == {"": 9729, "never_asked": 14_591 - 9729}


def test_no_more_is_bought_than_the_pool_can_use(tmp_path, x):
    ids = range(10**18 + 1, 10**18 + 9)
    (tmp_path / "a.tsv").write_text("".join(f"{i}\tits text is here\n" for i in ids))
    assert {t.text for t in solid(tmp_path / "a.tsv", tmp_path, max_posts=9)} == {
        "its text is here"
    }
    (tmp_path / "a.tsv").write_text("".join(f"{i}\n" for i in ids))
    solid(tmp_path / "a.tsv", tmp_path, limit=3, max_posts=9)
    assert x.charged.total() == 3
