"""The command that labels a pool into shards: label."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ValidationError
from typer import Argument, Option

from longtail.cli import options
from longtail.cli.options import DataOptions
from longtail.core import hardware
from longtail.core.errors import LongtailError
from longtail.core.paths import keep_out_of_git, locate
from longtail.labeller.registry import AUTO, ENGINES

_ENGINES = ", ".join(f"{name} ({summary})" for name, (_, summary) in ENGINES.items())


@options.opening_model
@options.taking(*options.POSTS)
def label(
    model_folder: options.ModelFolder,
    sources: Annotated[
        list[str], Argument(metavar="INPUT...", help=f"{options.FILES} Also an fsspec URL.")
    ],
    output: Annotated[
        str, Option("--output", "-o", help="The folder for the shards: a path or an fsspec URL.")
    ],
    engine: Annotated[
        str, Option(help=f"{_ENGINES}, or {AUTO} for the quickest of those.")
    ] = "exact",
    agreement: Annotated[
        float, Option(min=0.5, max=1, help="The share of labels to keep the same as exact's.")
    ] = options.default("pseudo_label.agreement"),
    class_agreement: Annotated[
        float, Option(min=0.5, max=1, help="The same, within each of the teacher's classes.")
    ] = options.default("pseudo_label.class_agreement"),
    check_sample: Annotated[
        int | None, Option(min=200, max=200_000, help="Tweets held out to measure agreement.")
    ] = None,
    fit_sample: Annotated[
        int | None, Option(min=100, max=1_000_000, help="Tweets that the cascade learns from.")
    ] = None,
    small_encoder: Annotated[
        str, Option(help="The cascade's middle model: a checkpoint's name or folder, or none.")
    ] = options.default("pseudo_label.small_encoder"),
    executor: Annotated[Literal["local", "ray"], Option(help="Where the workers run.")] = "local",
    address: Annotated[str, Option(help="Ray's: local, auto or HOST:PORT.")] = "local",
    workers: Annotated[
        int | None, Option(min=1, max=1024, help="By default, one for each GPU or group of cores.")
    ] = None,
    shard_size: Annotated[int, Option(min=1, max=1_000_000, help="Rows in a shard.")] = 50_000,
    keep_columns: options.KeepColumns = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace shards from another model or input.")
    ] = False,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    **described: Any,
) -> None:
    """Label any number of tweets into Parquet shards. Run it again to resume.

    Example: longtail label models/teacher january.jsonl.gz february.jsonl.gz -o labelled
    """
    from longtail.core import shards
    from longtail.datasets.tables.files import data_files, refuse_overwriting_shards
    from longtail.datasets.tables.reader import estimate_rows, read_tweets
    from longtail.labeller.folder import ShardFolder, shard_characters
    from longtail.labeller.job import label_into
    from longtail.labeller.settings import LabellingSettings
    from longtail.models.folder import read_description
    from longtail.text.language import warn_of_other_language

    hardware.check_names(device, precision)
    try:
        settings = LabellingSettings(
            device=device,
            precision=precision,
            engine=engine,
            agreement=agreement,
            class_agreement=class_agreement,
            check_sample=check_sample or "auto",
            fit_sample=fit_sample or "auto",
            small_encoder=None if small_encoder.lower() == "none" else small_encoder,
            executor=executor,
            address=address,
            workers=workers or "auto",
        )
    except ValidationError as error:
        problem = error.errors()[0]
        option = str(problem["loc"][0]).replace("_", "-")
        remedy = problem["msg"].removeprefix("Value error, ")
        raise LongtailError(f"--{option}: got {problem['input']!r}; {remedy}") from None
    target, inputs = locate(output), [locate(source) for source in sources]
    refuse_overwriting_shards(target, inputs)
    layout = DataOptions(**described).layout()
    folder = ShardFolder(target)
    limit = shard_characters(folder, shard_size, overwrite=overwrite)
    tables = read_tweets(inputs, layout, shard_size, keep_columns, characters=limit)
    description = read_description(model_folder)
    tables = warn_of_other_language(tables, description.languages)
    if description.model_settings().is_network and executor == "local":
        hardware.warn_of_unused_gpu(settings.make_engine().device)
    # An engine with steps to fit reads all of the input first, and counts the rows as it does.
    total = None if settings.make_engine().steps else estimate_rows(data_files(inputs))
    if isinstance(target, Path):
        keep_out_of_git(target, shards.PATTERN)
    label_into(
        folder, model_folder, tables, settings, total=total, overwrite=overwrite, characters=limit
    )
