import hashlib
from http.server import BaseHTTPRequestHandler

import pytest

from longtail.core.errors import LongtailError, UnavailableError
from longtail.datasets.downloads import FetchSettings, PublicFile, locate, public_files
from tests.building import assert_one_line_error, python, write_params

CONTENT = b"id,text\n1,hello\n"
DIGEST = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def site(serve, cache_home):
    asked = []

    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(404 if self.path == "/gone" else 200)
            self.end_headers()
            self.wfile.write(CONTENT if self.path == "/good" else b"other")

    url = serve(Site)
    return lambda path: PublicFile("set/a.csv", DIGEST, url + path), asked


def test_a_download_is_cached_and_a_damaged_cache_is_mended(site):
    file, asked = site
    path = locate(file("/good"), [])
    assert locate(file("/good"), []).read_bytes() == CONTENT
    assert len(asked) == 1
    path.write_bytes(b"damaged")
    assert locate(file("/good"), []).read_bytes() == CONTENT


def test_a_mirror_comes_before_the_network(site, tmp_path):
    file, asked = site
    (tmp_path / "set").mkdir()
    (tmp_path / "set/a.csv").write_bytes(CONTENT)
    assert locate(file("/good"), [tmp_path / "absent", tmp_path]) == tmp_path / "set/a.csv"
    assert not asked


@pytest.mark.parametrize(
    ("path", "kind", "message"),
    [("/bad", LongtailError, "wrong checksum"), ("/gone", UnavailableError, "LONGTAIL_MIRROR")],
)
def test_a_failed_download_leaves_nothing(path, kind, message, site, cache_home):
    with pytest.raises(kind, match=message):
        locate(site[0](path), [])
    assert not [file for file in cache_home.rglob("*") if file.is_file()]


def test_fetch_refuses_a_mirror_with_a_wrong_checksum(tmp_path):
    (tmp_path / "mirror/zhang").mkdir(parents=True)
    (tmp_path / "mirror/zhang/wz.csv").write_text("id,class\n")
    params = write_params(tmp_path, {"data.name": "wz", "pool.name": "none"})
    arguments = ("-m", "stages.fetch", "--params", params.path, "--out", tmp_path / "out")
    result = python(*arguments, LONGTAIL_MIRROR=str(tmp_path / "mirror"))
    assert_one_line_error(result, "wz.csv has the wrong checksum")
    assert not list((tmp_path / "out").glob("data/*"))


def test_mirrors_are_relative_to_the_real_checkout(monkeypatch, tmp_path):
    monkeypatch.setenv("DVC_ROOT", str(tmp_path))
    assert FetchSettings(mirrors=["../m"]).mirror_folders() == [tmp_path / "../m"]
    monkeypatch.setenv("LONGTAIL_MIRROR", "other")
    assert FetchSettings(mirrors=["../m"]).mirror_folders() == [tmp_path / "other"]


def test_the_catalogue_agrees_with_the_mirrors_manifest(mirror):
    rows = [line.split("\t") for line in (mirror / "MANIFEST.tsv").read_text().splitlines()]
    manifest = {row[0]: PublicFile(row[0], row[2], row[3]) for row in rows}
    assert public_files() == {name: manifest[name] for name in public_files()}
