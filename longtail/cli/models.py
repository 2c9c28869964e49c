"""The commands on one model: predict, evaluate, train, export and serve."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import longtail
from longtail.cli import options
from longtail.cli.options import DataOptions
from longtail.core.console import escaping_on_terminal, log, progress
from longtail.core.errors import LongtailError, require_extra
from longtail.core.files import json_text
from longtail.core.hardware import keep_freed_memory
from longtail.core.paths import keep_out_of_git

_EXPLAINED_AT_ONCE = 256  # rows; explaining is slow, and progress should show


@options.opening_model
@options.taking(*options.POSTS, before="threshold")
def predict(
    model_folder: options.ModelFolder,
    source: Annotated[Path | None, Argument(metavar="[INPUT]", help=options.FILES)] = None,
    texts: Annotated[
        list[str] | None, Option("--text", help="A text to score in place of INPUT. Repeatable.")
    ] = None,
    output: options.Output = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the words that drove each label, with their weights.")
    ] = False,
    keep_columns: options.KeepColumns = False,
    device: options.Device = "auto",
    precision: options.Precision = "fp32",
    threshold: options.Threshold = None,
    **described: Any,
) -> None:
    """Give each tweet a label and a probability for each class, in the input's order.

    Without --output, CSV goes to stdout.

    Example: longtail predict models/teacher tweets.csv -o predictions.csv

    Example: longtail predict unitary/toxic-bert --text "what a clown" --explain
    """
    if (source is None) == (texts is None):
        raise LongtailError("give either INPUT (a file, or - for stdin) or --text")

    from longtail.datasets.tables.files import refuse_overwriting
    from longtail.datasets.tables.reader import given_tweets, read_tweets
    from longtail.datasets.tables.writer import check_target, write_tables
    from longtail.models.model import CHUNK, CHUNK_CHARACTERS, explanation_text, predict_table
    from longtail.models.model import explain as explain_posts
    from longtail.text.language import warn_of_other_language

    check_target(output)
    if output:
        refuse_overwriting(output, [source, model_folder] if source else [model_folder])
    if source:
        layout = DataOptions(**described).layout()
        size = _EXPLAINED_AT_ONCE if explain else CHUNK
        tables = read_tweets([source], layout, size, keep_columns, characters=CHUNK_CHARACTERS)
    else:
        tables = iter([given_tweets(texts or [], keep_columns)])
    keep_freed_memory()
    model = longtail.load(model_folder, device=device, precision=precision)
    model = model if threshold is None else model.with_threshold(threshold)
    tables = warn_of_other_language(tables, model.description.languages)

    def explanations(texts: list[str]) -> list[str]:
        return list(map(explanation_text, explain_posts(model, texts)))

    others = {"explanation": explanations} if explain else {}
    keep_out_of_git(output)
    with progress("scoring", "tweets") as bar:
        predictions = (predict_table(model, table, bar.update, **others) for table in tables)
        nothing = predict_table(model, given_tweets([], False), bar.update, **others)
        write_tables(predictions, nothing, output)


@options.opening_model
@options.taking("label_column", *options.LABELS, *options.POSTS)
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
        Option(help="Such as TOXICITY: find thresholds for that score of `serve`."),
    ] = None,
    against: Annotated[
        str | None,
        Option(metavar="OLD", help="Compare with this model, or with this column of scores."),
    ] = None,
    against_threshold: Annotated[
        float | None,
        Option(min=0, max=1, help="OLD's threshold. [default: a model's own; 0.5 for a column]"),
    ] = None,
    device: options.Device = "auto",
    **described: Any,
) -> None:
    """Score a model on labelled posts, and show what each threshold would do.

    Example: longtail evaluate models/detector week-12.csv --label-map ok=neither,offensive

    Example: longtail evaluate models/teacher test.csv --for-recall 0.9 --save high-recall

    Example: longtail evaluate models/student test.csv --against last-month
    """
    if against_threshold is not None and not against:
        raise LongtailError("--against-threshold needs --against; name a model or a column")
    if against and (save or {prevalence, for_recall, for_precision, for_flag_rate} != {None}):
        raise LongtailError(
            "--against compares two systems as they stand; choose a threshold in a run without it, "
            "and pass that as --threshold"
        )
    if attribute and (save or threshold is not None):
        raise LongtailError(
            "an attribute's threshold is applied by the server's caller, and not by the model; "
            "leave out --save and --threshold"
        )
    given = DataOptions(**described).changes()

    from longtail.datasets.gold import file_settings, naming_options, read_posts
    from longtail.evaluation.against import evaluate_against
    from longtail.evaluation.labelled_posts import settings_for
    from longtail.evaluation.model_scores import evaluate_attribute, evaluate_posts
    from longtail.evaluation.thresholds import only_target
    from longtail.models.folder import check_free, thresholds_in_words
    from longtail.reports.evaluation import (
        against_markdown,
        attribute_markdown,
        evaluation_markdown,
    )

    aim = only_target(threshold, for_recall, for_precision, for_flag_rate)
    if save:
        check_free(save)
    with naming_options():
        settings = file_settings(files, given)
        model = longtail.load(model_folder, device=device)
        settings = settings_for(model.description, settings, against)
        posts = read_posts(settings, only_test=True)
        model = model if threshold is None else model.with_threshold(threshold)
        if against:
            other = _opponent(against, against_threshold, files, device)
            result = evaluate_against(model, other, posts, settings, attribute)
            as_text = against_markdown
        elif attribute:
            result = evaluate_attribute(
                model, posts, settings, attribute, prevalence=prevalence, aim=aim
            )
            as_text = attribute_markdown
        else:
            result = evaluate_posts(model, posts, settings, prevalence=prevalence, aim=aim)
            as_text = evaluation_markdown
    if save:
        model = model.with_threshold(result["threshold"]) if aim else model
        model.save(save)
        log.info("saved %s, with %s", save, thresholds_in_words(model.description))
    escaping_on_terminal(sys.stdout).write(json_text(result) if as_json else as_text(result))


def _opponent(name: str, threshold: float | None, files: list[Path], device: str) -> Any:
    """The model folder of that name, or else a column of the files."""
    from longtail.evaluation.against import LoggedScores

    if Path(name).is_dir() or "/" in name:
        model = longtail.load(name, device=device)
        return model if threshold is None else model.with_threshold(threshold)
    if not all(file.is_file() or file.is_dir() for file in files):
        raise LongtailError("--against reads its column in a second pass; give a file, not a pipe")
    return LoggedScores(name, 0.5 if threshold is None else threshold)


@options.taking("label_column", *options.LABELS, *options.POSTS, "language")
def train(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Labelled files or folders.")],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="A new folder.")],
    arch: Annotated[str | None, Option(help="The architecture. [default: bert]")] = None,
    hate_class: options.HateClasses = None,
    start_from: Annotated[
        Path | None, Option(metavar="MODEL", help="A model to begin from.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", "-S", metavar="KEY=VALUE", help="A setting of longtail.fit. Repeatable."),
    ] = None,
    **described: Any,
) -> None:
    """Train, calibrate and threshold a model, with no project.

    Rows that the files mark for testing are left for `longtail evaluate`.

    Example: longtail train labelled.csv -o my-model --arch linear -S c=2
    """
    given = DataOptions(**described).changes()
    if hate_class:
        given["hate_classes"] = hate_class

    from longtail.api import train_on_files

    settings = dict(map(options.setting, changes or []))
    settings |= {"start_from": start_from} if start_from else {}
    train_on_files(files, given, arch, settings, output)
    keep_out_of_git(output)
    log.info("saved the model in %s", output)


@options.opening_model
@options.taking("text_column", *options.FORMAT)
def export(
    model_folder: options.ModelFolder,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The .onnx file; by default, named after the folder."),
    ] = None,
    check: Annotated[
        Path | None, Option(metavar="INPUT", help="Tweets of yours to compare the scores on, too.")
    ] = None,
    **described: Any,
) -> None:
    """Write a network as ONNX, if that gives the same scores as the original.

    Example: longtail export models/student -o student.onnx --check tweets.csv
    """
    target = output or Path(f"{model_folder.resolve().name}.onnx")
    if target.is_dir() or target.suffix.lower() != ".onnx":
        raise LongtailError(f"cannot write ONNX to {target}; name a file that ends in .onnx")

    from longtail.datasets.tables.reader import read_tweets
    from longtail.models.model import CHUNK
    from longtail.models.runtimes import onnx_export

    layout = DataOptions(**described).layout()
    tables = read_tweets([check] if check else [], layout, CHUNK)
    count, gap = onnx_export.export(model_folder, target, (t["text"].to_pylist() for t in tables))
    log.info("wrote %s; on %s texts, no probability moved by over %.1g", target, f"{count:,}", gap)
    log.info(
        "It gives logits. You must still normalise, tokenise, calibrate and apply the thresholds: "
        "docs/shipping.md says how."
    )


@options.opening_model
def serve(
    model_folder: options.ModelFolder,
    host: Annotated[str, Option(help="The address to listen at.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    allow_no_key: Annotated[
        bool, Option("--allow-no-key", help="Let other machines call without an API key.")
    ] = False,
    public_url: Annotated[
        str | None, Option(help="The address that the discovery document gives to clients.")
    ] = None,
    drop_unsupported_attributes: Annotated[
        bool,
        Option(
            "--drop-unsupported-attributes",
            help="Answer with the Perspective attributes that the model has, if it has any.",
        ),
    ] = False,
    threshold: options.Threshold = None,
    device: options.Device = "auto",
    precision: options.Precision = "fp32",
) -> None:
    """Score posts over HTTP, also as a stand-in for Perspective API.

    If LONGTAIL_API_KEY is set, callers must send that key. The page /docs lists the routes.

    Example: longtail serve models/detector --port 8000
    """
    for module in ("fastapi", "fastapi_offline", "prometheus_client", "uvicorn"):
        require_extra(module, "serve", "longtail serve")

    from longtail.models.folder import scoring_fingerprint
    from longtail.server import app, connections
    from longtail.server.service import Service

    settings = app.ServerSettings(app.api_key(), public_url, drop_unsupported_attributes)
    address = connections.resolve(host, port, bool(settings.key) or allow_no_key)
    with connections.listen(*address) as listener:
        keep_freed_memory()
        model = longtail.load(model_folder, device=device, precision=precision)
        model = model if threshold is None else model.with_threshold(threshold)
        model.predict_proba(["A first post, so that no caller waits for the word lists to load."])
        app.run(Service(model, scoring_fingerprint(model_folder)), listener, settings)
