"""A scratch Git and DVC project, for tests that run the real `dvc`."""

import json
import re
import shutil
import subprocess

from tests.building import module


class Project:
    def __init__(self, folder):
        self.folder = folder

    def run(self, program, *arguments, fails=False):
        if program in ("dvc", "longtail") or program.startswith("stages."):
            result = module(program, *arguments, cwd=self.folder)
        else:
            command = [program, *arguments]
            result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert bool(result.returncode) == fails, result.stdout + result.stderr
        return result

    def commit(self):
        if not (self.folder / ".git").exists():
            self.run("git", "init")
        identity = {"user.name": "test", "user.email": "test@example.invalid"}
        for key, value in (identity | {"commit.gpgsign": "false"}).items():
            self.run("git", "config", key, value)
        self.run("git", "add", ".")
        self.run("git", "commit", "--message", "Run")

    def stages_run(self, *arguments):
        """Besides `configure`, which always runs."""
        ran = re.findall(r"Running stage '([^']+)'", self.run("dvc", *arguments).stdout)
        return {name.rpartition(":")[2] for name in ran} - {"configure"}

    def stale_stages(self):
        return set(json.loads(self.run("dvc", "status", "--json").stdout)) - {"configure"}

    def copy(self, parent):
        """As `cp -a` does, together with the files that lie beside the project."""
        shutil.copytree(self.folder.parent, parent, symlinks=True)
        return Project(parent / self.folder.name)

    def json(self, name):
        return json.loads((self.folder / name).read_text())

    def append(self, name, text):
        with (self.folder / name).open("a") as stream:
            stream.write(text)

    def replace(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))
