"""One script for each DVC stage: read params, call the library, write outputs."""

import json
from pathlib import Path

import longtail


def _check_release(record: Path) -> None:
    """A project's scripts fit only the release that wrote them.

    This uses nothing of the library but its version, since anything else may have moved.
    """
    if not record.exists():  # a checkout, whose library lies beside its stages
        return
    try:
        release = json.loads(record.read_bytes())["release"]
    except (ValueError, KeyError, TypeError):
        raise SystemExit(f"error: {record} is damaged; restore it from Git") from None
    if release != longtail.__version__:
        raise SystemExit(
            f"error: this project is from longtail {release}, and {longtail.__version__} is "
            f"installed; install longtail {release}, or, if that is the older one, run "
            "`longtail init --upgrade` in the project's folder"
        )


_check_release(Path(__file__).parents[1] / "longtail-project.json")

from longtail.core.hardware import collect_less_garbage, share_cores  # noqa: E402

share_cores()  # here, since a script may import torch at its top
collect_less_garbage()
