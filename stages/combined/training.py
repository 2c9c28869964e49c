"""Training a unit's model in steps, each of which is kept for any other unit that needs it."""

from pathlib import Path

from longtail.corpora.splits import Splits
from longtail.packaging.model_folder import model_fingerprint, package_model
from longtail.packaging.traffic import sample_traffic
from longtail.runtime.fingerprints import code_fingerprint, files_fingerprint
from longtail.runtime.outputs import write_text
from longtail.scoring.settings import ScoringSettings
from longtail.shards import read_shards
from longtail.studies.combined.adaptation import adapt
from longtail.studies.combined.oversampling import oversample
from longtail.studies.combined.settings import Method
from longtail.studies.combined.training_sets import for_training, with_capped_validation
from longtail.studies.combined.work import built, link
from longtail.training.fit import train_weights
from longtail.training.settings import Recipe
from stages import pseudo_label
from stages.combined.unit import Unit


class Training:
    """With `probes`, each model's card also gives its test scores and biases."""

    def __init__(self, unit: Unit, probes: Path | None = None) -> None:
        self.unit, self.probes = unit, probes
        self.method = unit.params.get("method", Method)
        self.scoring = unit.params.get("predict", ScoringSettings).model_dump()
        data = unit.data()
        self.pool = data / "pool"
        rows = self.method.validation_rows
        self.splits = with_capped_validation(Splits.load(data / "splits"), rows)
        self._splits_key = [files_fingerprint(data / "splits"), rows]

    def final_model(self) -> Path:
        """A folder with `model`: the student if the unit has one, or else the teacher."""
        recipe = self.unit.params.get("recipes.teacher", Recipe)
        teacher = self._model(self._adapted(recipe), None)
        if not self.unit.params.get("student.train", bool):
            return teacher
        student = self.unit.params.get("recipes.student", Recipe)
        return self._model(student, self._labels(teacher, recipe))

    def _checkpoints(self, recipe: Recipe) -> list[str | None]:
        """The fingerprints of the recipe's checkpoints that are folders of the user's."""
        known = self.unit.params.get("unit.checkpoints", dict)
        return [known.get(name) for name in recipe.model_settings().checkpoints()]

    def _adapted(self, recipe: Recipe) -> Recipe:
        if not (settings := self.method.adaptation):
            return recipe
        texts = [t for shard in read_shards(self.pool, ["text"]) for t in shard["text"].to_pylist()]
        key = [texts, recipe.for_training().model_dump(), self._checkpoints(recipe)]
        folder = built(
            self.unit.work,
            "adapted",
            [*key, settings.model_dump(), code_fingerprint(adapt.__module__)],
            lambda folder: adapt(recipe, texts, settings, folder / "checkpoint"),
        )
        checkpoint = {"checkpoint": str(folder.resolve() / "checkpoint")}
        return recipe.model_copy(update={"settings": recipe.settings | checkpoint})

    def _model(self, recipe: Recipe, labels: Path | None) -> Path:
        work, profile = self.unit.work, recipe.settings["profile"]
        normalised = built(
            work,
            "normalised",
            [self._splits_key, profile, code_fingerprint(for_training.__module__)],
            lambda folder: for_training(self.splits, profile).save(folder / "splits"),
        )
        inputs = [files_fingerprint(path) for path in (normalised, labels) if path]
        weights = built(
            work,
            "weights",
            [recipe.for_training().model_dump(), self._checkpoints(recipe), inputs],
            lambda folder: train_weights(
                recipe, normalised / "splits", folder / "weights", pseudo_labels=labels
            ),
        )
        traffic = sample_traffic(self.pool, recipe.seed) if recipe.flag_rate else []
        key: list[object] = [
            weights.name,
            recipe.model_dump(),
            self.scoring,
            traffic,
            self._splits_key,
        ]
        key += [self.probes and files_fingerprint(self.probes)]
        return built(
            work,
            "model",
            [*key, code_fingerprint(package_model.__module__)],
            lambda folder: package_model(
                recipe,
                self.splits,
                weights / "weights",
                folder / "model",
                probes=self.probes,
                traffic=traffic,
                probabilities=folder / "probabilities" if self.probes else None,
                **self.scoring,
            ),
        )

    def _labels(self, teacher: Path, recipe: Recipe) -> Path:
        digest, settings = model_fingerprint(teacher / "model", recipe), self.method.oversampling

        def label(folder: Path) -> None:
            link(folder / "models/teacher", teacher / "model")
            link(folder / "data/pool", self.pool)
            write_text(folder / "data/fingerprints/teacher", digest)
            write_text(folder / "data/inputs/engine", "none\n")
            pseudo_label.main(self.unit.params, folder)

        key = [digest, files_fingerprint(self.pool), *self.unit.blocks("pseudo_label")]
        key.append(code_fingerprint(pseudo_label.__name__))
        labels = built(self.unit.work, "labels", key, label) / "data/pseudo_labels"
        if not settings:
            return labels
        folder = built(
            self.unit.work,
            "oversampled",
            [key, settings.model_dump(), code_fingerprint(oversample.__module__)],
            lambda folder: oversample(labels, folder / "labels", settings),
        )
        return folder / "labels"
