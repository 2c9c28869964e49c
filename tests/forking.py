"""Running `python -m MODULE` in a fork of a process that has the slow imports behind it.

Importing torch and its kin takes seconds, and the tests start hundreds of commands and stages. The
fork has none of the project's own modules loaded, so it runs the copy in its working folder, as a
new Python would.
"""

import multiprocessing
import os
import runpy
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.dvc_yaml import spare_dvc_yaml
from tests.parsed_source import share_parsed_source

_PRELOADED = [
    *("torch", "pytorch_lightning", "transformers.models.bert.modeling_bert", "gensim.models"),
    *("sklearn.linear_model", "sklearn.feature_extraction.text", "sklearn.metrics", "dvc.cli"),
    *("dvc.repo", "dvc.stage.run", "pyarrow.parquet", "matplotlib.figure", "typer"),
    *("torch._dynamo", "matplotlib.backends.backend_agg", "scipy.stats", "emoji", "jinja2"),
    *("dvc.repo.reproduce", "dvc.repo.experiments", "dvc.repo.index", "scmrepo.git", "networkx"),
    *("pydantic.main", "pydantic.fields", "pydantic.type_adapter", "pyarrow.compute", "pycld2"),
    *("dvc.cli.parser", "dvc.repo.plots", "dvc.repo.stage", "dvc.repo.datasets", "ruamel.yaml"),
    *("simplemma", "omegaconf", "safetensors.numpy"),
    __name__,
]
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(_PRELOADED)


def run_module(module, arguments, *, cwd, environment, stdin=None):
    """As `subprocess.run`, with the output captured as text."""
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_text(stdin or "", encoding="utf-8")
        task = module, list(map(str, arguments)), str(cwd), dict(environment), streams
        process = _CONTEXT.Process(target=_with_streams, args=task)
        process.start()
        process.join(300)
        process.kill()
        process.join()
        stdout, stderr = (path.read_text(encoding="utf-8") for path in streams[1:])
    return subprocess.CompletedProcess([module, *arguments], process.exitcode, stdout, stderr)


def write_quick_dvc(folder):
    """A `dvc` program that is the real one, with its stages forked, for scripts to find on PATH."""
    (folder / "dvc").write_text(f"""#!/bin/sh
exec "{sys.executable}" -P -c '
import os, sys
sys.path.append(sys.argv[1])
from tests.forking import run_module
result = run_module("dvc", sys.argv[2:], cwd=os.getcwd(), environment=os.environ)
print(result.stdout, result.stderr)
sys.exit(result.returncode)
' "{Path(__file__).parents[1]}" "$@"
""")
    (folder / "dvc").chmod(0o755)


def _with_streams(module, arguments, cwd, environment, streams):
    for number, (name, path) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND), number)
        stream = open(number, "w" if number else "r", 1, "utf-8", closefd=False)  # noqa: SIM115
        setattr(sys, name, stream)
    if module == "dvc":
        sys.modules["dvc.stage.run"]._run = _run_stage
        spare_dvc_yaml(setattr)
    _run(module, arguments, cwd, environment)


def _run(module, arguments, cwd, environment):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.insert(0, str(Path.cwd()))
    sys.argv = [module, *arguments]
    if module.endswith(".configure"):
        share_parsed_source()
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def _run_stage(executable, command, *, cwd, env, **_):
    """In place of DVC's shell, for `python -m MODULE`, with or without `cd FOLDER &&` before it."""
    from dvc.stage.exceptions import StageCmdFailedError

    words = shlex.split(command)
    if words[0] == "cd":
        cwd, words = Path(cwd, words[1]), words[3:]
    assert words[:2] == ["python", "-m"], command
    task = words[2], words[3:], cwd, env
    process = multiprocessing.get_context("fork").Process(target=_run, args=task)
    process.start()
    process.join()
    if process.exitcode:
        raise StageCmdFailedError(command, process.exitcode)
