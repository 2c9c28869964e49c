"""Check every setting, and write down what each model and each stage depends on."""

from pathlib import Path

from longtail.runtime.params import Params
from longtail.studies.limits import check_limits
from stages import configure
from stages.stage import run
from stages.study import write_code


def main(params: Params, out: Path) -> None:
    check_limits(params)
    configure.write_inputs_and_recipes(params, out)
    write_code(out / "data", "best")


if __name__ == "__main__":
    run(main)
