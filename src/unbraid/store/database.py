"""One SQLite file that many threads and processes read while one at a time writes."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from unbraid.errors import UnbraidError
from unbraid.store.schema import APPLICATION_ID, STEPS

# Long enough to sit out `forget`, which rewrites the file.
_SECONDS_TO_WAIT_FOR_A_WRITER = 120
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full. What was stored is safe: free some space and run again",
    sqlite3.SQLITE_IOERR: "the disk is full or failing, or a limit on file size was reached. "
    "What was stored is safe: free some space and run again",
    sqlite3.SQLITE_BUSY: "another program has kept it locked. Try again when that has finished",
    sqlite3.SQLITE_READONLY: "cannot be written. Check the permissions of the file and its folder",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check the permissions of the file and its folder",
    sqlite3.SQLITE_NOTADB: "is not an unbraid store. Choose another name for the store",
    sqlite3.SQLITE_CORRUPT: "is damaged. Restore it from a copy",
}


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


class Database:
    """A pool of connections to a store, which is created or upgraded as it opens."""

    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        self._one_writer = threading.Lock()
        self._closed = False
        if create:
            self._create_private_file()
        if not path.is_file():
            raise UnbraidError(f"{path}: no such store. `unbraid watch --db` makes one.")
        real = path.resolve()
        # In a folder that cannot be written, SQLite cannot make its log, and needs none.
        frozen = not os.access(real.parent, os.W_OK) and not Path(f"{real}-wal").exists()
        self._address = f"{real.as_uri()}?{'immutable=1' if frozen else 'mode=rw'}"
        try:
            self._upgrade(create=create)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """A connection outside any transaction. Failures of the file become `UnbraidError`."""
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                yield connection
            finally:
                connection.rollback()
                if self._closed:
                    connection.close()
                else:
                    self._idle.append(connection)
        except sqlite3.Error as error:
            cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            if cause is None:
                raise
            raise UnbraidError(f"{self.path}: {cause}. (SQLite: {error})") from error
        except UnicodeEncodeError as error:
            raise UnbraidError(f"{error.object[:80]!a} is not valid Unicode.") from error

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A snapshot, which no writer disturbs or waits for."""
        with self.connection() as connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that happens whole or not at all."""
        with self._one_writer, self.connection() as connection:
            connection.execute("BEGIN IMMEDIATE")
            changes = connection.total_changes
            yield connection
            if connection.total_changes != changes:
                connection.execute("UPDATE store SET revision = revision + 1")
            connection.commit()

    def scrub(self) -> None:
        """Rewrite the file and empty its log, so that no deleted byte is left in either."""
        with self._one_writer, self.connection() as connection:
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise UnbraidError(
                    f"{self.path}: the messages are deleted, but a long read keeps traces of them "
                    "on the disk. Run the same command again when it has finished."
                )

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._address,
            uri=True,
            timeout=_SECONDS_TO_WAIT_FOR_A_WRITER,
            isolation_level=None,
            check_same_thread=False,
        )
        # With a write-ahead log, NORMAL loses nothing when the process is killed.
        connection.executescript("""
            PRAGMA synchronous = NORMAL;
            PRAGMA secure_delete = ON;
            PRAGMA cache_size = -8000;
            PRAGMA wal_autocheckpoint = 400;
            PRAGMA journal_size_limit = 33554432;
        """)
        return connection

    def _create_private_file(self) -> None:
        try:
            if not self.path.exists():
                os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
            elif self.path.is_file() and self.path.stat().st_size == 0:
                self.path.chmod(0o600)
        except OSError as error:
            raise UnbraidError(f"{self.path}: cannot be created: {error.strerror}") from error
        if not self.path.is_file():
            raise UnbraidError(f"{self.path}: is not a file. Name one, such as chat.db.")

    def _upgrade(self, *, create: bool) -> None:
        with self.reading() as connection:
            version = self._version(connection, may_be_empty=create)
        if version < len(STEPS):
            with self.writing() as connection:
                # Another process may have done it meanwhile.
                for step in STEPS[self._version(connection, may_be_empty=create) :]:
                    for statement in step.split(";\n"):
                        connection.execute(statement)
                connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {len(STEPS)}")
        if create:
            # Only now, so that the header which `is_store` reads is in the file itself.
            with self.connection() as connection:
                connection.execute("PRAGMA journal_mode = WAL")

    def _version(self, connection: sqlite3.Connection, *, may_be_empty: bool) -> int:
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != APPLICATION_ID and (tables or version or not may_be_empty):
            raise UnbraidError(f"{self.path}: {_CAUSES[sqlite3.SQLITE_NOTADB]}.")
        if version > len(STEPS):
            raise UnbraidError(
                f"{self.path}: was written by a newer unbraid (format {version}, and this one "
                f"reads up to {len(STEPS)}). Upgrade unbraid."
            )
        return int(version)
