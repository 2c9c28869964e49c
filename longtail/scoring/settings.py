"""The `predict` block, which `pseudo_label` extends."""

from longtail.hardware import DeviceName, Precision
from longtail.runtime.params import Settings


class ScoringSettings(Settings):
    device: DeviceName
    precision: Precision
