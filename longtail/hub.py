"""Loading Hugging Face checkpoints quietly, by name or folder."""

import os
from collections.abc import Callable
from typing import Any

from longtail.runtime.errors import LongtailError, first_line
from longtail.runtime.locations import files_under, project_path


def from_pretrained(auto_class: Any, checkpoint: str, **options: Any) -> Any:
    """`auto_class.from_pretrained`, with a failure explained in one line."""
    from huggingface_hub.utils import logging as hub_logging
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    hub_logging.set_verbosity_error()
    folder = project_path(checkpoint)
    try:
        return auto_class.from_pretrained(folder if folder.is_dir() else checkpoint, **options)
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
        raise LongtailError(
            f"cannot get {checkpoint!r} from the Hugging Face hub or its cache "
            f"({first_line(error)}); check the name and the connection, or set the checkpoint to "
            "a folder that holds a copy"
        ) from None


def pretrained_model(
    auto_class: Any, checkpoint: str, needed: Callable[[Any], Any], **options: Any
) -> Any:
    """A model in which the module that `needed` picks has no weights that started at random.

    transformers fills in at random any weight that it does not find by its name and shape. A pooler
    may be missing, since masked language models have none and it is trained with the head.
    """
    # Otherwise transformers fetches native code from the Hub when the model changes mode on a GPU.
    options |= {"use_kernels": False, "output_loading_info": True}
    model, report = from_pretrained(auto_class, checkpoint, **options)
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
    return model
