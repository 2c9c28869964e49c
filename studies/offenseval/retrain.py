"""Train the chosen architecture afresh as the student."""

from pathlib import Path

from longtail.core.params import Params
from stages import retrain
from stages.stage import run
from studies.offenseval.settings import with_teacher


def main(params: Params, out: Path) -> None:
    retrain.main(with_teacher(params, out), out)


if __name__ == "__main__":
    run(main)
