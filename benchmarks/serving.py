"""Time several models on the same tweets, as a service would call them: loaded, and from raw text.

python -m benchmarks.serving data/pool models/teacher models/student
"""

import argparse
import time
from pathlib import Path

import longtail
from benchmarks.tweets import distinct_texts
from longtail.core.console import reporting_errors

_WARM_UP = 64


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tweets", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, default=2000)
    parser.add_argument("--precision", default="auto")
    arguments = parser.parse_args()
    texts = distinct_texts([arguments.tweets])
    timed, rates = texts[_WARM_UP : _WARM_UP + arguments.sample], []
    for folder in arguments.models:
        model = longtail.load(folder, precision=arguments.precision)
        model.predict(texts[:_WARM_UP])
        start = time.perf_counter()
        model.predict(timed)
        rates.append(len(timed) / (time.perf_counter() - start))
        print(
            f"{folder}: {rates[-1]:.0f} tweets a second on {model.device} in {model.precision}, "
            f"{rates[-1] / rates[0]:.1f} times the first"
        )


if __name__ == "__main__":
    with reporting_errors():
        main()
