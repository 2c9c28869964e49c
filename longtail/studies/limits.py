"""The settings that the root pipeline takes, but that the studies of one data set cannot."""

from longtail.corpora.label_schemes import COMBINED
from longtail.packaging.traffic import wants_traffic
from longtail.runtime.errors import LongtailError
from longtail.runtime.params import Params


def check_limits(params: Params) -> None:
    if wants_traffic(params):
        raise LongtailError(
            "train.threshold is flag_rate, but this study has no traffic stage; choose another "
            "threshold, or use the root pipeline"
        )
    if params.get("data.name", str) == COMBINED:
        raise LongtailError(
            "data.name is combined, but this study scores one data set; name one, or use the root "
            "pipeline"
        )
