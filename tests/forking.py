"""Running `python -m MODULE` in a fork of a server that has the slow imports behind it.

Importing torch and its kin takes seconds, and the tests start hundreds of commands and stages. The
server has none of the project's own modules loaded, so each fork runs the copy in its working
folder, as a new Python would. DVC itself is untouched: it finds a `python` on PATH that hands each
stage to the server.
"""

import atexit
import json
import multiprocessing
import os
import runpy
import select
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path

_PRELOADED = [
    *("torch", "pytorch_lightning", "transformers.models.bert.modeling_bert", "gensim.models"),
    *("sklearn.linear_model", "sklearn.feature_extraction.text", "sklearn.metrics", "dvc.cli"),
    *("dvc.repo", "dvc.stage.run", "pyarrow.parquet", "matplotlib.figure", "typer"),
    *("torch._dynamo", "matplotlib.backends.backend_agg", "scipy.stats", "emoji", "jinja2"),
    *("dvc.repo.reproduce", "dvc.repo.experiments", "dvc.repo.index", "scmrepo.git", "networkx"),
    *("pydantic.main", "pydantic.fields", "pydantic.type_adapter", "pyarrow.compute", "pycld2"),
    *("dvc.cli.parser", "dvc.repo.plots", "dvc.repo.stage", "dvc.repo.datasets", "ruamel.yaml"),
    *("simplemma", "omegaconf", "safetensors.numpy"),
]
# It sends its three streams and its task, and exits with the status that comes back.
_CLIENT = """
import json, os, socket, sys
os.environ["PATH"] = os.path.dirname(__file__) + os.pathsep + os.environ["PATH"]
server = socket.socket(socket.AF_UNIX)
server.connect(os.path.dirname(__file__) + "/socket")
socket.send_fds(server, [b"."], [0, 1, 2])
server.sendall(json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)]).encode() + b"\\n")
sys.exit(int(server.recv(16) or 1))
"""
_PYTHON = """#!/bin/sh
case "$1 $2" in "-m stages."* | "-m studies."*) shift; exec {client} "$@";; esac
exec "{python}" "$@"
"""


def run_module(module, arguments, *, cwd, environment, stdin=None):
    """As `subprocess.run`, with the output captured as text."""
    return subprocess.run(
        [*_client(), module, *map(str, arguments)],
        input=stdin or "",
        cwd=cwd,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )


def write_quick_dvc(folder):
    """A `dvc` program that is the real one, run by the server, for scripts to find on PATH."""
    _write_program(folder / "dvc", f'#!/bin/sh\nexec {shlex.join(_client())} dvc "$@"\n')


def _write_program(path, text):
    path.write_text(text)
    path.chmod(0o755)


@cache
def _client():
    """Start this process's server, and give the command that hands it a module to run."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    (folder / "client.py").write_text(_CLIENT)
    client = [sys.executable, "-I", "-S", str(folder / "client.py")]
    shim = _PYTHON.format(client=shlex.join(client), python=sys.executable)
    _write_program(folder / "python", shim)
    with socket.create_server(str(folder / "socket"), family=socket.AF_UNIX) as listener:
        server = subprocess.Popen(
            [sys.executable, "-m", __name__, str(listener.fileno())],
            cwd=Path(__file__).parents[1],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
        )
    atexit.register(server.communicate)
    return client


def _serve(listener):
    """Until standard input closes, as it does however the tests end."""
    for name in _PRELOADED:
        import_module(name)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            _fork(_answer, connection)


def _fork(function, *arguments):
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    return process


def _answer(connection):
    streams = socket.recv_fds(connection, 1, 3)[1]
    process = _fork(_run, streams, *json.loads(connection.makefile().readline()))
    # The client sends nothing more, so its socket is readable only once it has been killed.
    if connection in select.select([connection, process.sentinel], [], [])[0]:
        process.kill()
    else:
        process.join()
        connection.sendall(b"%d" % process.exitcode)


def _run(streams, arguments, cwd, environment):
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(streams[number], number)
        stream = open(number, "w" if number else "r", 1, "utf-8", closefd=False)  # noqa: SIM115
        setattr(sys, name, stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.insert(0, cwd)
    sys.argv = arguments
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
