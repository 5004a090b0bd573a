"""The way out for every command: the format, and a stream that is safe to write chat to."""

import io
import os
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from unbraid import remote
from unbraid.errors import UnbraidError
from unbraid.text.safe import printable

_JSON_LINES = ("jsonl", "chunks", "finetune", "inst", "chat")
_FORMATS_OF_SUFFIX = {
    ".jsonl": _JSON_LINES,
    ".ndjson": _JSON_LINES,
    ".md": ("markdown",),
    ".markdown": ("markdown",),
    ".htm": ("html",),
}
# Each of these names the format that is spelt like it, whether or not any command writes that.
_TEXT_SUFFIXES = ".csv .html .json .rtf .sql .toml .tsv .xml .yaml .yml".split()  # noqa: SIM905
_BINARY_SUFFIXES = """
    .7z .arrow .avro .bz2 .db .doc .docx .duckdb .feather .gz .h5 .ipc .npy .npz .numbers .ods .odt
    .orc .parquet .pdf .pickle .pkl .png .pq .sqlite .sqlite3 .tar .tgz .xls .xlsm .xlsx .xz
    .zip .zst
""".split()  # noqa: SIM905


def choose_format(path: str | Path | None, to: str | None, formats: Sequence[str]) -> str:
    """The format to write: `to`, or else the one that the suffix names, or else the first."""
    suffix = Path(path or "").suffix.lower()
    named = _FORMATS_OF_SUFFIX.get(suffix, ())
    if suffix in _TEXT_SUFFIXES or suffix in _BINARY_SUFFIXES:
        named = (suffix[1:],)
    fitting = [format for format in formats if format in named]
    # Text under another text suffix can be meant, but no program opens it as a workbook.
    if to and (to in fitting or suffix not in _BINARY_SUFFIXES):
        return to
    if named and (to or not fitting):
        is_near = suffix == ".json" and "jsonl" in formats
        advice = "Name it .jsonl, for an object on each line" if is_near else "Choose another name"
        raise UnbraidError(
            f"{path}: cannot be written as {suffix}, only as {', '.join(formats)}. {advice}."
        )
    return (fitting or formats)[0]


@contextmanager
def open_output(
    path: str | Path | None, inputs: Iterable[str | Path] = (), *, coloured: bool = False
) -> Iterator[IO[bytes]]:
    """A binary stream to `path`, or to standard output for None or "-".

    A file appears whole or not at all, and never replaces one of `inputs`. A terminal gets no
    control characters, unless the writer adds its own as `coloured` text and removes the chat's.
    """
    with _opened(path, inputs) as stream:
        yield cast(IO[bytes], _Screen(stream)) if stream.isatty() and not coloured else stream


class _Screen(io.BufferedIOBase):
    """A terminal. Each piece that is written must hold whole characters."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def write(self, piece: Any) -> int:
        self._stream.write(printable(bytes(piece).decode(errors="replace")).encode())
        self._stream.flush()
        return len(piece)

    def isatty(self) -> bool:
        return True


@contextmanager
def _opened(path: str | Path | None, inputs: Iterable[str | Path]) -> Iterator[IO[bytes]]:
    if path is None or path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if isinstance(path, str) and remote.is_remote(path):
        with _uploading(path, inputs) as draft:
            yield draft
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


@contextmanager
def _uploading(address: str, inputs: Iterable[str | Path]) -> Iterator[IO[bytes]]:
    """Through a temporary file, so that a run that fails uploads nothing."""
    is_among_inputs = any(f"{address}/".startswith(f"{str(each).rstrip('/')}/") for each in inputs)
    # Asked in any case, so that a wrong address or key shows before the work and not after.
    if remote.file_at(address) and is_among_inputs:
        raise UnbraidError(f"{address}: is part of the input. Choose another name for the output.")
    with tempfile.TemporaryFile() as draft:
        yield draft
        draft.seek(0)
        remote.upload(draft, address)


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
