"""Loading Hugging Face checkpoints quietly, by name or folder."""

from typing import Any

from longtail.runtime.errors import LongtailError, first_line
from longtail.runtime.locations import project_path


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
    except Exception as error:  # the hub client and each file parser raise their own kinds
        if folder.is_dir():
            raise LongtailError(
                f"{folder} is not a usable transformers checkpoint: {first_line(error)}"
            ) from None
        raise LongtailError(
            f"cannot get {checkpoint!r} from the Hugging Face hub or its cache "
            f"({first_line(error)}); check the name and the connection, or set the checkpoint to "
            "a folder that holds a copy"
        ) from None
