"""The files of a project, made from the checkout's own, which the wheel carries."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from longtail.projects.record import RECORD, record_bytes
from longtail.runtime.locations import files_under
from longtail.runtime.outputs import atomic_file

LIBRARY = Path(__file__).parents[1]
_PLOT_TEMPLATES = "longtail/reporting/templates"
_STUDY_SCRIPTS = ("pretrain.py", "study.py")
_README = """\
# A longtail project

```sh
dvc repro                             # train and evaluate; then open report.html
git add . && git commit -m "Run"      # the metrics and plots, but no post and no model
dvc exp run -S model.arch=cnn_gru     # change any setting in params.yaml
longtail compare HEAD                 # whether that made more than noise
longtail predict models/teacher --text "what a clown" --explain
```

Activate the environment that has longtail first. After installing a newer release, run
`longtail init --upgrade`.
"""


def _source() -> Path:
    packed = Path(__file__).with_name("files")
    return packed if packed.is_dir() else LIBRARY.parent


def shipped(name: str) -> Path:
    return _source() / name


def read_yaml(content: bytes) -> Any:
    """With its comments, and as DVC reads it."""
    yaml = YAML()
    yaml.preserve_quotes = True
    return yaml.load(content)


def yaml_bytes(values: Any) -> bytes:
    yaml, stream = YAML(), io.BytesIO()
    yaml.width = 200
    yaml.representer.add_representer(
        type(None), lambda writer, _: writer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.dump(values, stream)
    return stream.getvalue()


def managed_files() -> dict[str, bytes]:
    """Those that must match the installed release, by their paths in a project."""
    source = _source()
    pipeline = (source / "dvc.yaml").read_text(encoding="utf-8")
    scripts = [file for file in (source / "stages").glob("*.py") if file.name not in _STUDY_SCRIPTS]
    copied = [*scripts, source / "scripts/compare.sh", *files_under(source / "data/sample")]
    files = {file.relative_to(source).as_posix(): file.read_bytes() for file in sorted(copied)}
    # The package lies outside the project, where dvc.yaml can name none of its files.
    for name in re.findall(rf"template: {_PLOT_TEMPLATES}/(\S+)", pipeline):
        files[f"plot_templates/{name}"] = (LIBRARY.parent / _PLOT_TEMPLATES / name).read_bytes()
    pipeline = pipeline.replace(f"template: {_PLOT_TEMPLATES}/", "template: plot_templates/")
    pipeline = pipeline.replace("deps: [longtail, stages]", f"deps: [{RECORD}, stages]")
    return files | {"dvc.yaml": pipeline.encode(), RECORD: record_bytes()}


def outputs(pipeline: bytes) -> list[str]:
    stages = read_yaml(pipeline)["stages"].values()
    entries = (e for stage in stages for kind in ("outs", "metrics") for e in stage.get(kind, []))
    return [entry if isinstance(entry, str) else next(iter(entry)) for entry in entries]


def starting_files() -> dict[str, bytes]:
    """Those that are the user's from then on."""
    names = ("params.yaml", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore")
    return {name: (_source() / name).read_bytes() for name in names} | {
        "README.md": _README.encode()
    }


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        with atomic_file(folder / name) as path:
            path.write_bytes(content)
