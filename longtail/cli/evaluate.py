import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import longtail
from longtail.cli import labelled_files, options
from longtail.runtime.errors import LongtailError


def evaluate(
    model_folder: options.ModelFolder,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Labelled posts.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of Markdown.")] = False,
    prevalence: Annotated[
        float | None, Option(help="The share of hate in real traffic, for the table of thresholds.")
    ] = None,
    threshold: options.Threshold = None,
    for_recall: Annotated[float | None, Option(help="Find the threshold for this recall.")] = None,
    for_precision: Annotated[float | None, Option(help="Or for this precision.")] = None,
    for_flag_rate: Annotated[float | None, Option(help="Or to flag this share of posts.")] = None,
    save: Annotated[
        Path | None, Option(metavar="DIR", help="Save a copy of the model with that threshold.")
    ] = None,
    attribute: Annotated[
        str | None,
        Option(help="TOXICITY or IDENTITY_ATTACK: find thresholds for that score of `serve`."),
    ] = None,
    device: options.Device = "auto",
    label_column: labelled_files.LabelColumn = None,
    label_map: labelled_files.LabelMap = None,
    join_labels: labelled_files.JoinLabels = "any",
    cutoff: labelled_files.Cutoff = None,
    file_per_annotator: labelled_files.FilePerAnnotator = False,
    own_split: labelled_files.OwnSplit = True,
    split_column: labelled_files.SplitColumn = None,
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    file_format: options.Format = "auto",
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Score a model on labelled posts, and show what each threshold would do.

    Example: longtail evaluate models/detector week-12.csv --label-map ok=neither,offensive

    Example: longtail evaluate models/teacher test.csv --for-recall 0.9 --save high-recall
    """
    if attribute and (save or threshold is not None):
        raise LongtailError(
            "an attribute's threshold is applied by the server's caller, and not by the model; "
            "leave out --save and --threshold"
        )
    given = labelled_files.data_keys(locals())

    from longtail.corpora.labelled_posts import file_settings, naming_options, read_posts
    from longtail.evaluating import scores
    from longtail.evaluating.attribute_scores import evaluate_attribute
    from longtail.evaluating.markdown import attribute_markdown, markdown
    from longtail.evaluating.threshold_table import only_aim
    from longtail.runtime.console import log
    from longtail.runtime.outputs import json_text
    from longtail.scoring.copying import check_free

    aim = only_aim(threshold, for_recall, for_precision, for_flag_rate)
    if save:
        check_free(save)
    with naming_options():
        settings = file_settings(files, given)
        posts = read_posts(settings, only_test=True)
        model = longtail.load(model_folder, device=device)
        model = model if threshold is None else model.with_threshold(threshold)
        measure = partial(evaluate_attribute, attribute=attribute) if attribute else scores.evaluate
        result = measure(model, posts, settings, prevalence=prevalence, aim=aim)
    if save:
        (model.with_threshold(result["threshold"]) if aim else model).save(save)
        log.info("saved %s, with a threshold of %.4g", save, result["threshold"])
    as_text = attribute_markdown if attribute else markdown
    sys.stdout.write(json_text(result) if as_json else as_text(result))
