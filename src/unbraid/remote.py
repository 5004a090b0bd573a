"""Files in a bucket, or anywhere else that fsspec reaches."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from unbraid.errors import UnbraidError, require_extra

_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://")
# Each kind of store has its own word for what changes when a file does.
_VERSIONS = ("ETag", "etag", "mtime", "LastModified", "last_modified", "created")


class Listed(NamedTuple):
    name: str  # Its path or address.
    size: int
    version: str


def is_remote(name: object) -> bool:
    return isinstance(name, str) and _ADDRESS.match(name) is not None


def files_at(address: str, *, below: bool = True) -> list[Listed]:
    """The file at an address, or else those in the folder there and, with `below`, in its own."""
    with _reaching(address) as (system, path):
        system.invalidate_cache()
        if system.isfile(path):
            return [_listed(address, system.info(path))]
        found = system.find(path, detail=True, maxdepth=None if below else 1)
        folder = f"{path.rstrip('/')}/"
        return [
            _listed(f"{address.rstrip('/')}/{name.removeprefix(folder)}", details)
            for name, details in found.items()
            if name.startswith(folder) and not name.endswith("/")
        ]


def file_at(address: str) -> Listed | None:
    with _reaching(address) as (system, path):
        system.invalidate_cache(path)
        return _listed(address, system.info(path)) if system.isfile(path) else None


def download(address: str, to: Path) -> None:
    with _reaching(address) as (system, path):
        system.get_file(path, str(to))


def upload(content: IO[bytes], address: str) -> None:
    """In a bucket the file appears whole or not at all."""
    with _reaching(address) as (system, path):
        if "s3" not in system.protocol:  # A bucket has no folders, and must not be made by a typo.
            system.makedirs(path.rpartition("/")[0], exist_ok=True)
        file = system.open(path, "wb", autocommit=False)
        try:
            with file:
                shutil.copyfileobj(content, file)
        except BaseException:
            file.discard()
            raise
        file.commit()


def read_small(address: str) -> bytes:
    with _reaching(address) as (system, path):
        return bytes(system.cat_file(path))


def _listed(name: str, details: dict[str, Any]) -> Listed:
    version = next((details[key] for key in _VERSIONS if details.get(key)), "")
    return Listed(name, details["size"] or 0, str(version))


@contextmanager
def _reaching(address: str) -> Iterator[tuple[Any, str]]:
    require_extra("buckets", f"{address}: a path like this")
    import fsspec

    try:
        yield fsspec.url_to_fs(address)
    except Exception as error:  # Each store's library has errors of its own.
        raise UnbraidError(f"{address}: {str(error) or type(error).__name__}") from error
