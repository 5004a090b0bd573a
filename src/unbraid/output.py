"""Output files that appear whole or not at all, and never replace an input."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from unbraid.errors import UnbraidError


@contextmanager
def open_output(path: str | Path | None, inputs: Iterable[str | Path] = ()) -> Iterator[IO[bytes]]:
    """A binary stream to `path`, or to standard output for None or "-"."""
    if path is None or path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    _refuse_to_replace(Path(path), inputs)
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A device or a pipe, which a rename would destroy.
            with Path(path).open("wb") as stream:
                yield stream
        else:
            with _replacing(Path(path).resolve()) as draft:
                yield draft
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UnbraidError(f"{path}: cannot be written: {error.strerror or error}") from error


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    # Chat is private, so a new file keeps the owner-only mode that mkstemp gives it.
    descriptor, name = tempfile.mkstemp(
        prefix=f".{path.name[:40]}.", suffix=".part", dir=path.parent
    )
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(descriptor)
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _refuse_to_replace(path: Path, inputs: Iterable[str | Path]) -> None:
    if not path.is_file():
        return
    for source in inputs:
        if source == "-":
            clash = os.path.samestat(os.fstat(0), path.stat())
        elif Path(source).is_dir():
            clash = path.resolve().is_relative_to(Path(source).resolve())
        else:
            clash = Path(source).exists() and path.samefile(source)
        if clash:
            raise UnbraidError(f"{path}: is part of the input. Choose another name for the output.")
