import os
import runpy
import sys
import threading
from functools import cache
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

from tests import building
from tests.fake_x import FakeX

# Tiny models gain nothing from threads, and crawl when those compete with another process.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["PYTHONPATH"] = str(building.ROOT / "tests/startup")
runpy.run_path(building.ROOT / "tests/startup/sitecustomize.py")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--require-cuda", action="store_true", help="fail CUDA tests without a GPU")
    parser.addoption("--rehearse-cuda", action="store_true", help="run all CUDA tests on a CPU")


def pytest_collection_modifyitems(items):
    """The longest file goes first, so that the other process has the rest to do meanwhile."""
    items.sort(key=lambda item: item.path.name != "test_pipeline.py")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """Keep the tests away from the user's caches, mirrors and token, and from the model hub."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("DVC_NO_ANALYTICS", "1")
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        for name in (
            "LONGTAIL_MIRROR",
            "DVC_ROOT",
            "X_BEARER_TOKEN",
            "X_API_URL",
            "LONGTAIL_WORK_DIR",
        ):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def cache_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/longtail"


@pytest.fixture(scope="session")
def mirror():
    if not building.MIRROR.is_dir():
        pytest.skip("needs the real data in ../shared/datasets")
    return building.MIRROR


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    return building.tiny_checkpoint(tmp_path_factory.mktemp("checkpoint"))


@pytest.fixture(scope="session")
def quick(checkpoint):
    return building.quick_settings(checkpoint)


@pytest.fixture(scope="session")
def trained(tmp_path_factory, quick):
    """A function from an architecture and a head to a model folder, trained once."""

    @cache
    def train(arch, head):
        return building.train_with_head(tmp_path_factory.mktemp(arch), quick, arch, head)

    return lambda arch, head="softmax": train(arch, head)


@pytest.fixture
def serve():
    """A function that serves a handler class on loopback and gives its URL."""
    servers = []

    def start(handler):
        quiet = type(handler.__name__, (handler,), {"log_message": lambda *_: None})
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), quiet))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def x(serve, cache_home, monkeypatch):
    """A stand-in for the X API on loopback, with an empty tweet store."""
    fake = FakeX()
    monkeypatch.setenv("X_API_URL", serve(fake.handler()))
    monkeypatch.setenv("X_BEARER_TOKEN", fake.TOKEN)
    monkeypatch.setattr("longtail.datasets.hydration.client.BACK_OFF", 0.001)
    yield fake
    fake.release.set()
