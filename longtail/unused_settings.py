"""Finding the settings that were changed, but that nothing in this run will read.

They get a warning and not an error, since `dvc exp run -S model.arch=linear` must work whatever
else params.yaml says.
"""

from collections.abc import Iterator, Mapping

from longtail.behaviour.settings import BehaviourSettings
from longtail.corpora.data_settings import DataSettings
from longtail.corpora.downloads import FetchSettings
from longtail.corpora.hydration.settings import HydrateSettings
from longtail.corpora.pool_settings import PoolSettings
from longtail.corpora.split_settings import SplitSettings
from longtail.runtime.params import Params
from longtail.text.vector_sources import EmbedSettings
from longtail.training.recipes import NETWORK_OVERRIDES
from longtail.training.settings import Recipe, StudentSettings, TrainSettings


def unused_settings(params: Params, recipes: Mapping[str, Recipe]) -> Iterator[str]:
    """A sentence for each, which starts with its key."""
    data, split = params.get("data", DataSettings), params.get("split", SplitSettings)
    pool, behaviour = params.get("pool", PoolSettings), params.get("behaviour", BehaviourSettings)
    yield from data.unused(split.by_date)
    yield from params.get("fetch", FetchSettings).unused()
    yield from params.get("hydrate", HydrateSettings).unused(data, pool, behaviour.transfer)
    yield from split.unused(data)
    yield from pool.unused(data.name)
    sources = {name for r in recipes.values() for name in r.model_settings().vector_sources()}
    yield from params.get("embed", EmbedSettings).unused(sources)
    has_student = pool.resolved(data.name).name != "none"
    yield from _of_training(params, recipes["teacher"], recipes["student"] if has_student else None)


def _of_training(params: Params, teacher: Recipe, student: Recipe | None) -> Iterator[str]:
    train, block = params.get("train", TrainSettings), params.get("student", StudentSettings)
    if student is None:
        for key in ("arch", "settings", "epochs", "min_confidence"):
            if getattr(block, key):
                yield f"student.{key} has no effect, because pool.name is none."
    elif block.epochs and not student.loop:
        yield f"student.epochs has no effect, because {student.arch} does not train in epochs."
    models = [teacher, student] if student else [teacher]
    names = " and ".join(dict.fromkeys(recipe.arch for recipe in models))
    for key in NETWORK_OVERRIDES:
        if getattr(train, key) and not any(recipe.loop for recipe in models):
            yield f"train.{key} has no effect on {names}, because it is for networks."
    for arch, rule in {recipe.arch: recipe.class_weights for recipe in models}.items():
        if rule != train.class_weights:
            yield (
                f"train.class_weights has no effect on {arch}, because its own class_weights is "
                f"{rule}; set that to null."
            )
