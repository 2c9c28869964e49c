"""A folder as bytes, for keeping beside shards and for sending to other machines."""

import io
import zipfile
from pathlib import Path

from longtail.runtime.locations import files_under


def pack(folder: Path) -> bytes:
    """A zip without times, so that the same files give the same bytes."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for file in files_under(folder):
            archive.writestr(zipfile.ZipInfo(str(file.relative_to(folder))), file.read_bytes())
    return content.getvalue()


def unpack(content: bytes, folder: Path) -> Path:
    zipfile.ZipFile(io.BytesIO(content)).extractall(folder)
    return folder
