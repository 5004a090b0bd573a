"""Tell a store from any other file, without loading the code that opens one."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

APPLICATION_ID = int.from_bytes(b"unbr")


def is_store(path: str | Path) -> bool:
    """Whether the file is a store."""
    if not Path(path).is_file():
        return False
    # Read through SQLite, because closing a plain handle drops this process's locks on the file.
    address = f"{Path(path).absolute().as_uri()}?immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        # A checkpoint in progress can leave the header ahead of the file's length.
        connection.execute("PRAGMA writable_schema = ON")
        return bool(connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)
    return False
