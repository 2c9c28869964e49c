"""Checking a user's labelled file, so that a mistake shows before the project is created."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from longtail.corpora import labelled_rows
from longtail.corpora.classes import check_classes, class_of_label, hate_classes
from longtail.corpora.data_settings import DataSettings
from longtail.projects import template
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError


def check_labelled_file(path: Path, given: Mapping[str, Any]) -> None:
    """Read the file, and log its classes. `given` overrides keys of the `data` block."""
    block = template.read_yaml(template.starting_files()["params.yaml"])["data"]
    settings = DataSettings(**{**block, "name": "custom", "path": str(path), **given})
    files = labelled_rows.read_user_files(settings.own_paths()["training"], settings.layout())
    files = labelled_rows.without_missing_labels(files, settings.hate_classes or ())
    labels = [tweet.label for file in files for tweet in file if tweet.label]
    counts = Counter(map(class_of_label(labels, {}).get, labels))
    classes = sorted(map(str, counts))
    check_classes(classes, str(path))
    sizes = (f'{counts[name]:,} rows labelled "{name}"' for name in classes)
    log.info("%s has %s", path, ", ".join(sizes))
    if unlabelled := sum(map(len, files)) - len(labels):
        log.info("rows without a label, which are left out: %s", f"{unlabelled:,}")
    try:
        hateful = hate_classes(classes, settings.hate_classes, [])
        log.info("these classes count as hateful: %s", ", ".join(hateful))
    except LongtailError as error:
        if settings.hate_classes:
            raise
        log.warning("%s, in params.yaml, before you run the project", error)
