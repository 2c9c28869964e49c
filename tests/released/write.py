"""Writes the fixtures in this folder with an earlier release's own code. See README.md."""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).parent
SAMPLE = Path("data/sample/tweets.csv")


def write_project(scratch):
    """What `longtail init` commits, and the posts that it leaves out of Git."""
    project = scratch / "project"
    project.mkdir()
    posts = shutil.copy(SAMPLE, project / "posts.csv")
    subprocess.run([sys.executable, "-m", "longtail", "init", project, "--data", posts], check=True)
    committed = subprocess.check_output(["git", "ls-files"], cwd=project, text=True).splitlines()
    with zipfile.ZipFile(HERE / "project.zip", "w") as archive:
        for name in sorted([*committed, "posts.csv"]):
            # A bare ZipInfo has a fixed date, so the same files give the same archive.
            entry = zipfile.ZipInfo(name)
            archive.writestr(entry, (project / name).read_bytes(), zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder))
