"""Check every setting, and write down what each model and each stage depends on."""

from pathlib import Path

from longtail.runtime.outputs import atomic_folder
from longtail.runtime.params import Params
from stages import configure
from stages.stage import run
from stages.study import write_code


def main(params: Params, out: Path) -> None:
    configure.main(params, out)
    with atomic_folder(out / "data/plan") as plan:
        write_code(plan, "best")


if __name__ == "__main__":
    run(main)
