"""The `train` and `student` blocks, and the recipe that they make for each model."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from longtail.core import hardware
from longtail.core.console import log
from longtail.core.errors import LongtailError, not_allowed
from longtail.core.files import library_fingerprint, remember, remembered
from longtail.core.hardware import DeviceName, Precision
from longtail.core.hub import pinned
from longtail.core.labels import COMBINED
from longtail.core.params import Params, Seed, Settings
from longtail.core.paths import project_path
from longtail.datasets.catalogue import gold_credit, pool_credit
from longtail.datasets.settings import DataSettings, PoolSettings
from longtail.models import registry
from longtail.models.classifiers import on_the_hub, project_model
from longtail.models.folder import Description, read_description, verify_checksums
from longtail.text.language import Languages
from longtail.text.vector_sources import FileSource, TransformerSource, VectorRequest, read_sources

TRAINING_PACKAGES = ("core", "text", "models", "training")  # whose code decides the weights
EPOCH_KEYS = ("epochs", "student_epochs")  # in a network's block
_NETWORK_OVERRIDES = ("epochs", "batch_size", "learning_rate")  # in `train`
_TRAINING_KEYS = (
    *_NETWORK_OVERRIDES,
    *("student_epochs", "weight_decay", "warmup", "frozen_layers", "dropout"),
)

ClassWeights = Literal["balanced", "sqrt", "none"]
LongPosts = Literal["windows", "truncate"]
Share = Annotated[float, Field(gt=0, le=1)]
Threshold = Literal["macro_f1", "hate_f1", "even", "flag_rate", "precision_at_prevalence"] | Share
Base = TypeVar("Base", bound=Settings)


class TrainerSettings(Settings):
    """What a network's training loop needs beyond the architecture's own block."""

    checks_per_epoch: PositiveInt
    patience: PositiveInt | None
    keep: Literal["best", "last"]
    dropout: Annotated[float, Field(ge=0, lt=1)] | None
    head_learning_rate: PositiveFloat | None
    device: DeviceName
    devices: PositiveInt | Literal["auto"]
    precision: Precision


class TrainSettings(TrainerSettings):
    epochs: PositiveInt | None
    batch_size: PositiveInt | None
    learning_rate: PositiveFloat | None
    class_weights: ClassWeights
    calibrate: bool
    threshold: Threshold
    long_posts: LongPosts
    source_offsets: bool
    dressing: float = Field(ge=0, le=1)
    denials: bool
    soft_labels: bool
    start_from: str | None
    teacher: str | None
    flag_rate: Share
    precision_at_prevalence: Share


class PseudoLabelSettings(Settings):
    """How a student's training set is made from gold labels and pseudo-labels."""

    min_confidence: float = Field(ge=0, le=1)
    labels: Literal["hard", "soft"]
    gold_share: float = Field(ge=0, le=0.95)


class StudentSettings(PseudoLabelSettings):
    arch: str | None
    settings: dict[str, Any]
    epochs: PositiveInt | None
    train: bool

    @field_validator("settings")
    @classmethod
    def _without_epochs(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if keys := [key for key in EPOCH_KEYS if key in settings]:
            raise ValueError(f"take {keys[0]} out of it, and set student.epochs instead")
        return settings


class StartingModel(Settings):
    """The model folder whose weights a network begins with."""

    folder: str
    classes: list[str]
    hate_classes: list[str]
    multi_label: bool = False


class TrainingRecipe(Settings):
    """All that decides one model's weights besides its data, and nothing else."""

    arch: str
    settings: dict[str, Any]
    seed: Seed
    class_weights: ClassWeights
    loop: TrainerSettings | None  # None for a model that does not train in epochs
    mix: PseudoLabelSettings | None  # None for a model that learns from gold labels alone
    long_posts: LongPosts
    source_offsets: bool
    dressing: float
    denials: bool
    soft_labels: bool
    start: StartingModel | None = None
    finished: str | None = None  # the folder of a teacher that is used as it is

    def model_settings(self) -> Any:
        return registry.settings_type(self.arch).model_validate(self.settings)

    def checkpoints(self) -> list[str]:
        """The hub names or folders that training starts from."""
        if self.finished:
            return [self.finished]
        return [self.start.folder] if self.start else self.model_settings().checkpoints()

    def vector_sources(self) -> list[str]:
        """A model folder to start from brings its own vectors."""
        return [] if self.start or self.finished else self.model_settings().vector_sources()

    def for_training(self) -> "TrainingRecipe":
        """The recipe without anything that only packaging reads."""
        return _narrowed(self, TrainingRecipe)


class Recipe(TrainingRecipe):
    """A training recipe, and how its weights are packaged as a model folder."""

    calibrate: bool
    threshold: Threshold
    # These are set only if `threshold` reads them.
    flag_rate: Share | None = None
    precision_at_prevalence: Share | None = None
    prevalence: Share | None = None
    credit: list[str] = Field(default_factory=list)  # sentences for its card
    language: Languages = "en"


def _narrowed(settings: Base, base: type[Base]) -> Base:
    """Only the fields that `settings` inherits from `base`."""
    return base(**settings.model_dump(include=set(base.model_fields)))


def read_recipes(params: Params) -> dict[str, Recipe]:
    """Recipes for baseline, teacher and student. Every architecture's block is validated."""
    params.allow_only("model", ["arch", *registry.names()])
    teacher = str(params.get("model.arch", object))
    student = params.get("student", StudentSettings)
    registry.module_name(teacher, "model.arch")
    registry.module_name(student.arch or teacher, "student.arch")
    code = library_fingerprint("text", "models")
    for arch, block in sorted(params.get("model", dict).items()):
        # A network's settings come with torch, which takes seconds to import.
        if arch != "arch" and not remembered(arch, repr(block), code):
            params.get(f"model.{arch}", registry.settings_type(arch))
            remember(arch, repr(block), code)
    train = params.get("train", TrainSettings)
    outputs = [project_path(f"models/{role}").resolve() for role in ("teacher", "student", "seeds")]
    for key, name in {"start_from": train.start_from, "teacher": train.teacher}.items():
        if name and any(map(project_path(name).resolve().is_relative_to, outputs)):
            raise LongtailError(f"train.{key}: this run replaces {name}; copy it elsewhere")
    if train.teacher and (train.start_from or params.get("seeds", object)):
        raise LongtailError(
            "train.teacher is used as it is, with no training; clear train.start_from and seeds"
        )
    recipes = {role: role_recipe(params, role) for role in ("baseline", "teacher", "student")}
    warn_of_ignored_start(params, recipes["teacher"])
    return recipes


def warn_of_ignored_start(params: Params, teacher: Recipe) -> None:
    if (start := params.get("train", TrainSettings).start_from) and not teacher.start:
        log.warning(
            "warning: train.start_from has no effect, because its arch is %s and model.arch is %s.",
            *(read_description(project_model(start, "any")).arch, teacher.arch),
        )


def role_recipe(params: Params, role: str) -> Recipe:
    """The recipe of the baseline, the teacher or the student."""
    if role == "baseline":
        return credited(params, read_recipe(params, registry.LINEAR))
    arch = params.get("model.arch", str)
    teacher = params.get("train", TrainSettings).teacher
    if role == "teacher" and teacher:
        model = read_description(folder := project_model(teacher))
        settings = model.model_settings().model_dump(mode="json")
        changes = {"arch": model.arch, "settings": settings, "finished": str(folder)}
        return read_recipe(params, registry.LINEAR).model_copy(update=changes)
    if role == "teacher":
        return credited(params, _started(params, read_recipe(params, arch)))
    student = params.get("student", StudentSettings)
    recipe = credited(params, read_recipe(params, student.arch or arch, student))
    return _distilling(recipe, teacher) if teacher else recipe


def _distilling(recipe: Recipe, teacher: str) -> Recipe:
    """A student of a finished model copies its probabilities, and sees no gold label."""
    assert recipe.mix
    name = teacher if on_the_hub(teacher) else Path(teacher).name
    soft = recipe.mix.labels == "soft"
    changes = {
        "mix": recipe.mix.model_copy(update={"gold_share": 0.0}),
        "class_weights": "none",
        "soft_labels": soft,
        "calibrate": recipe.calibrate and not soft,
        "source_offsets": False,
        "credit": [*recipe.credit, f"Its labels are all from {name}, whose terms also apply."],
    }
    return recipe.model_copy(update=changes)


def starting_description(folder: Path, key: str) -> Description:
    description = read_description(folder)
    if not registry.settings_type(description.arch).is_network:
        raise LongtailError(
            f"{key}: {folder} is a {description.arch} model, and only a network can be trained "
            "further; name one such as the detector"
        )
    verify_checksums(folder, description.checksums)
    return description


def _started(params: Params, recipe: Recipe) -> Recipe:
    """The folder decides the network's shape, and params.yaml how it is trained."""
    if not (name := params.get("train", TrainSettings).start_from):
        return recipe
    folder = project_model(name, "any")
    start = starting_description(folder, "train.start_from")
    if start.arch != recipe.arch:
        return recipe
    training = {key: value for key, value in recipe.settings.items() if key in _TRAINING_KEYS}
    model = StartingModel(
        folder=str(folder),
        classes=start.classes,
        hate_classes=start.hate_classes,
        multi_label=start.multi_label,
    )
    settings = start.model_settings().model_dump(mode="json") | training
    return recipe.model_copy(update={"settings": settings, "start": model})


def credited(params: Params, recipe: Recipe) -> Recipe:
    """The recipe with its data's language, and the sentences that credit the data on its card."""
    data = params.get("data", DataSettings)
    name, credit = data.name, [gold_credit(data.name, data.training_sources())]
    if recipe.start:
        start = Path(recipe.start.folder).name
        credit.append(f"It began as the model {start}, whose data's terms also apply.")
    if recipe.mix:
        credit.append(pool_credit(params.get("pool", PoolSettings).resolved(name).name))
    tested = data.tested_languages()
    return recipe.model_copy(
        update={"credit": credit, "language": tested if tested[1:] else tested[0]}
    )


def read_recipe(params: Params, arch: str, student: StudentSettings | None = None) -> Recipe:
    """The recipe of one architecture, on gold labels alone or as a `student`."""
    train = params.get("train", TrainSettings)
    hardware.choose(train.device, train.precision)
    kind = registry.settings_type(arch)
    # The most specific setting wins: the student's, then `train`'s, then the architecture's.
    settings = params.get(f"model.{arch}", kind).model_dump(mode="json")
    if kind.is_network:
        overrides = train.model_dump(include=set(_NETWORK_OVERRIDES), exclude_none=True)
        if train.dropout is not None and "dropout" in settings:  # an encoder's is in its checkpoint
            overrides["dropout"] = train.dropout
        epochs = (student and student.epochs) or train.epochs
        epochs = epochs or settings["student_epochs" if student else "epochs"]
        # Both keys get the role's own count, so that the other role's is no part of its recipe.
        settings |= overrides | dict.fromkeys(EPOCH_KEYS, epochs)
    if student:
        changed = params.validate("student.settings", settings | student.settings, kind)
        settings = changed.model_dump(mode="json")
    if "checkpoint" in settings:
        settings["checkpoint"] = pinned(settings["checkpoint"])
    # The long-tail study names its sets elsewhere, and has no data.name.
    combined = params.get("data", dict).get("name") == COMBINED
    return Recipe(
        arch=arch,
        settings=settings,
        seed=params.get("seed", Seed),
        class_weights=settings.get("class_weights") or train.class_weights,
        calibrate=train.calibrate,
        threshold=train.threshold,
        loop=_narrowed(train, TrainerSettings) if kind.is_network else None,
        mix=_narrowed(student, PseudoLabelSettings) if student else None,
        long_posts=train.long_posts,
        dressing=train.dressing,
        denials=train.denials,
        soft_labels=train.soft_labels,
        source_offsets=train.source_offsets and combined,
        **_threshold_aims(params, train),
    )


def _threshold_aims(params: Params, train: TrainSettings) -> dict[str, Any]:
    if train.threshold == "flag_rate":
        return {"flag_rate": train.flag_rate}
    if train.threshold == "precision_at_prevalence":
        prevalence = params.get("evaluate.prevalence", Share)
        return {"precision_at_prevalence": train.precision_at_prevalence, "prevalence": prevalence}
    return {}


def vector_request(params: Params, recipe: Recipe) -> VectorRequest:
    params.allow_only("embed", ["common_words", "sources"])
    sources = read_sources(params)
    settings = recipe.model_settings()
    for name in recipe.vector_sources():
        if name not in sources:
            raise not_allowed(f"model.{recipe.arch}.vectors", name, sources)
        source = sources[name]
        if isinstance(source, FileSource) and not source.path:
            raise LongtailError(f"embed.sources.{name}.path is empty; name a file of vectors")
        if isinstance(source, TransformerSource):
            sources[name] = source.model_copy(update={"checkpoint": pinned(source.checkpoint)})
    return VectorRequest(
        profile=settings.profile,
        common_words=params.get("embed.common_words", NonNegativeInt),
        sources={name: sources[name] for name in recipe.vector_sources()},
    )
