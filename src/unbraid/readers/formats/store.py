"""A store of unbraid's, read like any export."""

from functools import partial

from unbraid.readers.base import Export, Hints, NotChat
from unbraid.readers.files import File
from unbraid.sqlite_file import is_store


def read(file: File, hints: Hints) -> list[Export]:
    if not is_store(file.path):
        raise NotChat(f"{file.name}: is a database, but not a store of unbraid's on disk.")
    from unbraid.store import read_store  # Only now, since every reader is loaded for detection.

    return [Export(file.name, partial(read_store, file.path))]
