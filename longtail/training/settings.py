"""The `train` and `student` blocks, and the recipe that they and an architecture's block make."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt

from longtail import architectures
from longtail.hardware import DeviceName, Precision
from longtail.runtime.params import Seed, Settings

ClassWeights = Literal["balanced", "sqrt", "none"]
LongPosts = Literal["windows", "truncate"]
SharedClasses = Literal["split", "whole"]
Share = Annotated[float, Field(gt=0, le=1)]
Threshold = Literal["macro_f1", "hate_f1", "even", "flag_rate", "precision_at_prevalence"] | Share


class TrainSettings(Settings):
    epochs: PositiveInt | None
    batch_size: PositiveInt | None
    learning_rate: PositiveFloat | None
    class_weights: ClassWeights
    checks_per_epoch: PositiveInt
    patience: PositiveInt | None
    keep: Literal["best", "last"]
    calibrate: bool
    threshold: Threshold
    device: DeviceName
    devices: PositiveInt | Literal["auto"]
    precision: Precision
    long_posts: LongPosts = "truncate"
    source_offsets: bool = True
    shared_classes: SharedClasses = "whole"
    dressing: float = Field(default=0.0, ge=0, le=1)
    soft_labels: bool = False
    start_from: str | None = None
    flag_rate: Share = 0.01
    precision_at_prevalence: Share = 0.5


class StudentSettings(Settings):
    arch: str | None
    settings: dict[str, Any]
    epochs: PositiveInt | None
    min_confidence: float = Field(ge=0, le=1)
    labels: Literal["hard", "soft"]
    gold_share: float = Field(ge=0, le=0.95)
    train: bool = True


class TrainerSettings(Settings):
    """What a network's training loop needs beyond the architecture's own block."""

    checks_per_epoch: int
    patience: int | None
    keep: str
    device: str
    devices: int | Literal["auto"]
    precision: str


class PseudoLabelSettings(Settings):
    """How a student's training set is made from gold labels and pseudo-labels."""

    min_confidence: float
    labels: str
    gold_share: float


class StartingModel(Settings):
    """The model folder whose weights a network begins with."""

    folder: str
    classes: list[str]
    hate_classes: list[str]


class TrainingRecipe(Settings):
    """All that decides one model's weights besides its data, and nothing else."""

    arch: str
    settings: dict[str, Any]
    code: str  # a fingerprint of the code that trains this architecture
    seed: Seed
    class_weights: ClassWeights
    loop: TrainerSettings | None  # None for a model that does not train in epochs
    mix: PseudoLabelSettings | None  # None for a model that learns from gold labels alone
    long_posts: LongPosts = "truncate"
    source_offsets: bool = False
    shared_classes: SharedClasses = "whole"
    dressing: float = 0.0
    soft_labels: bool = False
    start: StartingModel | None = None

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def model_settings(self) -> Any:
        return architectures.settings_type(self.arch).model_validate(self.settings)

    def checkpoints(self) -> list[str]:
        """The hub names or folders that training starts from."""
        return [self.start.folder] if self.start else self.model_settings().checkpoints()

    def vector_sources(self) -> list[str]:
        """A model folder to start from brings its own vectors."""
        return [] if self.start else self.model_settings().vector_sources()

    def for_training(self) -> "TrainingRecipe":
        """The recipe without anything that only packaging reads."""
        return TrainingRecipe(**self.model_dump(include=set(TrainingRecipe.model_fields)))


class Recipe(TrainingRecipe):
    """A training recipe, and how its weights are packaged as a model folder."""

    calibrate: bool
    threshold: Threshold
    # These are set only if `threshold` reads them.
    flag_rate: Share | None = None
    precision_at_prevalence: Share | None = None
    prevalence: Share | None = None
    credit: list[str] = Field(default_factory=list)  # sentences for its card
    language: str = "en"
    scoring_code: str = ""  # a fingerprint of the code that scores with this architecture
