"""Loading Hugging Face checkpoints quietly, by name or folder."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from longtail.core.errors import LongtailError, first_line
from longtail.core.paths import files_under, project_path

_COMMIT = re.compile(r"[0-9a-f]{40}")


def without_revision(checkpoint: str) -> str:
    """A name on the Hub may end in `@revision`: a commit, a tag or a branch."""
    return checkpoint if project_path(checkpoint).is_dir() else checkpoint.partition("@")[0]


def pinned(checkpoint: str) -> str:
    """A folder as it is, or a name on the Hub with the commit that it stands for today."""
    name, _, revision = checkpoint.partition("@")
    if project_path(checkpoint).is_dir() or _COMMIT.fullmatch(revision):
        return checkpoint
    from huggingface_hub import hf_hub_download

    try:  # the cache keeps each commit's files in a folder that is named for it
        config = hf_hub_download(name, "config.json", revision=revision or None)
    except Exception as error:
        raise _unreachable_error(checkpoint, error) from None
    return f"{name}@{Path(config).parent.name}"


def download(name: str, files: list[str] | None = None) -> tuple[str, Path]:
    """A name on the Hub with its commit, and the folder in the cache that holds its `files`."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    disable_progress_bars()
    repository, _, revision = name.partition("@")
    try:
        folder = Path(
            snapshot_download(repository, revision=revision or None, allow_patterns=files)
        )
    except Exception as error:
        raise LongtailError(
            f"{name} is no folder here, and the Hugging Face hub and its cache do not give it "
            f"({first_line(error)}); check the name and the connection"
        ) from None
    return f"{repository}@{folder.name}", folder


def _unreachable_error(checkpoint: str, error: Exception) -> LongtailError:
    return LongtailError(
        f"cannot get {checkpoint!r} from the Hugging Face hub or its cache "
        f"({first_line(error)}); check the name and the connection, or set the checkpoint to "
        "a folder that holds a copy"
    )


def from_pretrained(auto_class: Any, checkpoint: str, **options: Any) -> Any:
    """`auto_class.from_pretrained`, with a failure explained in one line."""
    from huggingface_hub.utils import logging as hub_logging
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    hub_logging.set_verbosity_error()
    folder = project_path(checkpoint)
    options["trust_remote_code"] = False  # left unset, transformers would ask on a terminal
    try:
        if folder.is_dir():
            return auto_class.from_pretrained(folder, **options)
        name, _, revision = checkpoint.partition("@")
        return auto_class.from_pretrained(name, revision=revision or "main", **options)
    except ImportError as error:
        raise LongtailError(
            f"{checkpoint} needs another package ({first_line(error)}); install it"
        ) from None
    except Exception as error:  # the hub client and each file parser raise their own kinds
        if folder.is_dir():
            for file in (folder, *files_under(folder)):
                if not os.access(file, os.R_OK):  # safetensors would call it missing
                    raise LongtailError(
                        f"{file} is unreadable; have its owner let this user read it"
                    ) from None
            raise LongtailError(
                f"{folder} is not a usable transformers checkpoint: {first_line(error)}"
            ) from None
        raise _unreachable_error(checkpoint, error) from None


def pretrained_model(
    auto_class: Any, checkpoint: str, needed: Callable[[Any], Any], **options: Any
) -> Any:
    """A model in which the module that `needed` picks has just the checkpoint's weights.

    transformers fills in at random any weight that it does not find by its name and shape, and
    drops any that it has no place for. A pooler may be missing, since masked language models have
    none and it is trained with the head.
    """
    # Otherwise transformers fetches native code from the Hub when the model changes mode on a GPU.
    options["use_kernels"] = False
    options["disable_mmap"] = True  # mapped weights would change if their file were replaced
    model, report = from_pretrained(auto_class, checkpoint, output_loading_info=True, **options)
    new = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    new = {name for name in new if "pooler" not in name.split(".")}
    wanted = set(needed(model).parameters())
    if lacking := [name for name, w in model.named_parameters() if name in new and w in wanted]:
        unused = min(report["unexpected_keys"], default=None)
        raise LongtailError(
            f"{checkpoint} has no weights of the right name and shape for {len(lacking)} of "
            f"{len(wanted)} tensors, such as {lacking[0]}, which would be random"
            + (f" (it has others, such as {unused})" if unused else "")
            + "; save the model with save_pretrained, or choose another checkpoint"
        )
    if lost := _lost_from_layers(needed(model), report["unexpected_keys"]):
        raise LongtailError(
            f"{checkpoint} has {len(lost)} tensors in its layers, such as {lost[0]}, that this "
            "version of transformers would leave out; choose another checkpoint"
        )
    return model


def _lost_from_layers(module: Any, unused: Iterable[str]) -> list[str]:
    """Only the numbered layers count, since checkpoints often hold other tasks' heads."""
    prefix = getattr(module, "base_model_prefix", "") + "."
    layers = tuple(f"{name}." for name, _ in module.named_modules() if name[-1:].isdecimal())
    return sorted(key for key in unused if key.removeprefix(prefix).startswith(layers))
