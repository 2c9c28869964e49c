"""The `study` block, and the settings that follow from the choice of teacher."""

from pathlib import Path

from longtail.core.files import read_json
from longtail.core.params import Params
from studies.settings import Architectures, Study


class OffensEvalStudy(Study):
    candidates: Architectures


def with_teacher(params: Params, out: Path) -> Params:
    """Set model.arch to the candidate that `select` chose, as the main pipeline's stages expect."""
    params.set("model.arch", read_json(out / "metrics/selection.json")["teacher"])
    return params
