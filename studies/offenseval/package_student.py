"""Write the student's model folder."""

from pathlib import Path

from longtail.core.params import Params
from stages import package
from stages.stage import run
from studies.offenseval.settings import with_teacher


def main(params: Params, out: Path) -> None:
    package.main(with_teacher(params, out), out, "student")


if __name__ == "__main__":
    run(main)
