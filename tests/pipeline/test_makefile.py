"""Which Python `make setup` installs with. The Pythons are stand-ins that install nothing."""

import shutil
import subprocess

import pytest

from tests.building import ROOT

FAKE_PYTHON = """#!/bin/sh
case "$1 $2" in
    "-c "*) echo {version} ;;
    "-m venv") mkdir -p "$3/bin" && cp "$0" "$3/bin/python" && touch "$3/pyvenv.cfg" ;;
    "-m pip") echo {version} >> "{log}"; echo "$*" >> "{log}.arguments" ;;
esac
"""
# What pyenv leaves on PATH for a version that is installed but not selected.
BROKEN_PYTHON = "#!/bin/sh\nexit 127\n"


@pytest.fixture
def make_setup(tmp_path):
    """A function that runs it with only the given Pythons on PATH.

    It gives the errors, and the versions that were asked to install something.
    """
    tools, log = tmp_path / "tools", tmp_path / "installs"
    tools.mkdir()
    log.touch()
    for name in ("sh", "make", "mkdir", "cp", "touch", "grep"):
        (tools / name).symlink_to(shutil.which(name))

    def run(pythons, *arguments):
        for name, version in pythons.items():
            script = FAKE_PYTHON.format(version=version, log=log) if version else BROKEN_PYTHON
            (tools / name).write_text(script)
            (tools / name).chmod(0o755)
        result = subprocess.run(
            ["make", "setup", f"VENV={tmp_path / 'venv'}", *arguments],
            cwd=ROOT,
            env={"PATH": str(tools)},
            capture_output=True,
            text=True,
        )
        assert bool(result.returncode) == bool(result.stderr)
        return result.stderr, set(log.read_text().split())

    return run


@pytest.mark.parametrize(
    ("pythons", "arguments", "used"),
    [
        ({"python3": "3.11", "python3.13": "3.13"}, [], "3.11"),
        ({"python3": "3.14", "python3.13": "3.13", "python3.11": "3.11"}, [], "3.13"),
        ({"python3": "3.10", "python3.13": None, "python3.12": "3.12"}, [], "3.12"),
        ({"python3.11": "3.11"}, [], "3.11"),
        ({"python3": "3.13", "mine": "3.12"}, ["PYTHON=mine"], "3.12"),
    ],
)
def test_setup_takes_a_supported_python(make_setup, pythons, arguments, used):
    assert make_setup(pythons, *arguments) == ("", {used})


@pytest.mark.parametrize(
    ("pythons", "arguments", "reason"),
    [
        ({"python3": "3.14"}, [], "python3 is Python 3.14"),
        ({"python3": "3.10"}, [], "python3 is Python 3.10"),
        ({}, [], "python3 does not run"),
        ({"python3": "3.13", "mine": "3.14"}, ["PYTHON=mine"], "mine is Python 3.14"),
        ({"python3": "3.13"}, ["PYTHON=mistyped"], "mistyped does not run"),
    ],
)
def test_setup_stops_before_installing_without_one(
    make_setup, tmp_path, pythons, arguments, reason
):
    errors, installed_with = make_setup(pythons, *arguments)
    assert f"needs Python 3.11, 3.12 or 3.13, but {reason};" in errors
    assert not installed_with
    assert not (tmp_path / "venv").exists()


def test_setup_refuses_an_environment_that_an_unsupported_python_made(make_setup, tmp_path):
    make_setup({"python3": "3.14"})
    subprocess.run([tmp_path / "tools/python3", "-m", "venv", tmp_path / "venv"], check=True)
    errors, installed_with = make_setup({"python3.13": "3.13"})
    assert f"is Python 3.14; delete {tmp_path / 'venv'}" in errors
    assert not installed_with


def test_another_index_replaces_torch_once_and_is_remembered(make_setup, tmp_path):
    def torch_installs(*arguments):
        (log := tmp_path / "installs.arguments").write_text("")
        make_setup({"python3": "3.12"}, *arguments)
        return [
            line.split("torch==")[0] for line in log.read_text().splitlines() if "torch" in line
        ]

    index = "--index-url file:///cu126 "
    assert torch_installs() == []
    assert torch_installs("TORCH_INDEX=file:///cu126") == [
        f"-m pip install --force-reinstall {index}"
    ]
    assert torch_installs("TORCH_INDEX=file:///cu126") == torch_installs() == []
    assert torch_installs("--what-if=requirements.txt") == [f"-m pip install {index}"]
    assert torch_installs("TORCH_INDEX=") == ["-m pip install --force-reinstall "]
