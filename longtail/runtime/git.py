"""Running Git. Its arguments never meet a shell."""

import subprocess
from pathlib import Path

from longtail.runtime.errors import LongtailError


def git(root: Path, *arguments: str, stdin: bytes = b"", check: bool = True) -> bytes:
    result = subprocess.run(["git", *arguments], cwd=root, input=stdin, capture_output=True)
    if check and result.returncode:
        raise LongtailError(f"git: {' '.join(result.stderr.decode(errors='replace').split())}")
    return result.stdout
