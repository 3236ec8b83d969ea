"""Packs local files for a sandbox."""

import gzip
import os
import stat
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from ._settings import StrPath

# The year 2000. Zip, and so Python's wheels, cannot hold a time before 1980.
_PACKED_AT = 946684800


def pack(paths: Iterable[StrPath], into: IO[bytes]) -> None:
    """Writes a .tar.gz whose bytes depend only on names, contents and modes, so that it is stored once."""
    entries = {entry for path in paths for entry in _walk(Path(path).resolve(strict=True), _top_name(path))}
    with (
        gzip.GzipFile(filename="", mode="wb", compresslevel=6, fileobj=into, mtime=0) as zipped,
        tarfile.open(mode="w", fileobj=zipped, format=tarfile.PAX_FORMAT) as packed,
    ):
        for name, file in sorted(entries):
            header = _header(name, file)
            if header.isfile():
                with file.open("rb") as content:
                    packed.addfile(header, content)
            else:
                packed.addfile(header)


def _top_name(path: StrPath) -> PurePosixPath:
    """A path keeps its base name, so `.` and `src/.` put a directory's contents at the top."""
    return PurePosixPath("." if os.path.basename(os.fspath(path).rstrip("/")) == "." else os.path.basename(os.path.abspath(path)))


def _walk(file: Path, name: PurePosixPath) -> Iterator[tuple[PurePosixPath, Path]]:
    if name.parts:
        yield name, file
    if file.is_dir() and not file.is_symlink():
        for child in file.iterdir():
            yield from _walk(child, name / child.name)


def _header(name: PurePosixPath, file: Path) -> tarfile.TarInfo:
    info, header = file.lstat(), tarfile.TarInfo(str(name))
    # Only the owner may write, as under an agent's usual umask.
    header.mtime, header.mode = _PACKED_AT, info.st_mode & 0o755
    if stat.S_ISREG(info.st_mode):
        header.size = info.st_size
    elif stat.S_ISDIR(info.st_mode):
        header.type, header.mode = tarfile.DIRTYPE, header.mode | 0o700  # or the agent could not remove it
    elif stat.S_ISLNK(info.st_mode):
        header.type, header.linkname = tarfile.SYMTYPE, os.readlink(file)
    else:
        raise ValueError(f"{file} is not a file, a directory or a symbolic link")
    return header
