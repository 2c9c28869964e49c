"""The `pseudo_label` and `predict` blocks."""

from longtail.hardware import DeviceName, Precision
from longtail.runtime.params import Settings


class ScoringSettings(Settings):
    device: DeviceName
    precision: Precision
