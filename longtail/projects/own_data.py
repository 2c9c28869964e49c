"""A first look at a user's labelled file, so that a mistake shows before the project is made."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from longtail.corpora import listings
from longtail.corpora.classes import check_classes, class_of_label, hate_classes
from longtail.corpora.data_settings import DataSettings
from longtail.projects import template
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError


def look_at(path: Path, given: Mapping[str, Any]) -> None:
    """`given` holds keys of the `data` block."""
    block = template.read_yaml(template.starting_files()["params.yaml"])["data"]
    settings = DataSettings(**{**block, "name": "custom", "path": str(path), **given})
    files = listings.own_files(settings.own_paths()["training"], settings.layout())
    labels = [tweet.label for file in files for tweet in file if tweet.label]
    counts = Counter(map(class_of_label(labels, {}).get, labels))
    classes = sorted(map(str, counts))
    check_classes(classes, str(path))
    log.info("%s has %s", path, ", ".join(f"{counts[name]:,} {name}" for name in classes))
    try:
        log.info("hateful: %s", ", ".join(hate_classes(classes, settings.hate_classes, [])))
    except LongtailError as error:
        if settings.hate_classes:
            raise
        log.warning("before you run it: %s, in params.yaml", error)
