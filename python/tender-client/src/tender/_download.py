"""Writes outputs below a directory."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from .api import Output
from .errors import TenderError


def save(output: Output, content: Iterable[bytes], directory: Path) -> Path:
    """Writes INDEX/PATH, which gets its name only once it is whole."""
    path = directory / str(output.index) / output.path
    parent = path if output.directory else path.parent
    if ".." in Path(output.path).parts or not parent.resolve().is_relative_to(directory.resolve()):
        raise TenderError(f"the output {output.path!r} of task {output.index} would lie outside {directory}")
    parent.mkdir(parents=True, exist_ok=True)
    if output.directory:
        return path
    partial = parent / f".tender-{secrets.token_hex(16)}"
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if output.executable else 0o666), "wb") as file:
            file.writelines(content)
        return partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
