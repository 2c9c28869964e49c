"""The docs' links resolve, and the stages, settings and files that they name exist."""

import re
import subprocess
from functools import cache
from pathlib import Path

import pytest
import yaml

from longtail.core.params import read_yaml

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
MANUAL = [page for page in PAGES if page.name != "CHANGELOG.md"]  # that names what is gone, too
NOT_SOURCES = {"longtail/models/nets/mean.py"}  # an example for the reader to write
# Mappings whose keys the user chooses.
FREE_FORM = ("data.label_map.", "student.settings.")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(path):
    return path.read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"```.*?```", "", read(page), flags=re.S)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def dotted(block, prefix=""):
    for key, value in block.items():
        yield prefix + key
        yield from dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else ()


@cache
def settings_in(file):
    return set(dotted(read_yaml((ROOT / file).read_bytes())))


@each_page
def test_every_relative_link_and_anchor_resolves(page):
    links = re.findall(r"\]\((?!https?://)([^)]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.+?\]\((docs/.+?)\)", read(ROOT / "README.md"), re.M)
    assert {ROOT / name for name in listed} == set(ROOT.glob("docs/*.md"))


def test_every_page_that_a_tracked_file_cites_exists():
    command = ["git", "grep", "-I", "--only-matching", "-E", r"docs/[a-z_-]+\.md"]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if found.returncode > 1:
        pytest.skip("the source is not in a Git checkout")
    citations = found.stdout.splitlines()
    assert citations
    assert [line for line in citations if not (ROOT / line.rpartition(":")[2]).exists()] == []


def test_the_pipeline_page_lists_every_stage():
    table = read(ROOT / "docs/pipeline.md").partition("## Stages\n")[2].partition("\n## ")[0]
    listed = re.findall(r"^\| `(\w+)` \|", table, re.M)
    assert sorted(listed) == sorted(yaml.safe_load(read(ROOT / "dvc.yaml"))["stages"])


@each_page
def test_every_setting_in_a_command_exists(page):
    text = read(page)
    for variable, value in re.findall(r"^(\w+)=(\S+\.yaml)$", text, re.M):
        text = text.replace(f"${{{variable}}}", value)
    for file, key in re.findall(r"""-S ['"]?(?:([^\s:=]+):)?\+?([\w.]+)=""", text):
        assert key in settings_in(file or "params.yaml") or key.startswith(FREE_FORM), key


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_every_source_file_and_benchmark_that_a_page_names_exists(page):
    text = read(page)
    names = set(re.findall(r"\b(?:longtail|stages|tests|scripts|presets)/[a-z_/]+\.\w+", text))
    names |= {f"benchmarks/{name}.py" for name in re.findall(r"\bbenchmarks\.([a-z_]+)", text)}
    assert [name for name in names - NOT_SOURCES if not (ROOT / name).exists()] == []
