"""The engine `auto`, which the job replaces with the quickest of the others before it starts."""

from typing import ClassVar

from longtail.labelling.engines.base import Engine, StepLoader
from longtail.labelling.engines.cascade import CascadeEngine


class AutoEngine(Engine):
    name = "auto"
    steps: ClassVar[dict[str, StepLoader]] = CascadeEngine.steps
    deciding_settings = CascadeEngine.deciding_settings
