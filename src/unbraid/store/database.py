"""One SQLite file that many threads and processes read while one at a time writes."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from unbraid.errors import UnbraidError
from unbraid.private_files import create_private, restrict_on_windows
from unbraid.sqlite_file import APPLICATION_ID
from unbraid.store.schema import FORMAT

# Long enough to wait for `forget`, which rewrites the file.
_SECONDS_TO_WAIT_FOR_A_WRITER = 120
_SECONDS_TO_WAIT_FOR_READERS = 20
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


class Database:
    """A pool of connections to a store's file."""

    def __init__(self, path: Path, *, create: bool = False, read_only: bool = False) -> None:
        self.path = path
        self._may_be_empty = create
        self._read_only = read_only
        self._idle: list[sqlite3.Connection] = []
        self._closed = False
        if create:
            self._create_private_file()
        if not path.is_file():
            raise UnbraidError(f"{path}: no such store. `unbraid import FILE --db PATH` makes one.")
        real = path.resolve()
        self._one_thread = threading.Lock()
        # SQLite before 3.51.3 can corrupt the file if one process writes while another copies
        # the log into it (its "WAL-reset" bug). Both happen only under this lock.
        self._one_process = FileLock(f"{real}-lock", _SECONDS_TO_WAIT_FOR_A_WRITER, mode=0o600)
        mode = (
            "mode=rw"  # Even to read, since a read-only connection leaves the log's files behind.
        )
        if Path(f"{real}-wal").exists():
            mode = "mode=ro" if read_only else mode
        elif not os.access(real.parent, os.W_OK):
            mode = "immutable=1"  # SQLite cannot make its log there, and needs none.
        self._address = f"{real.as_uri()}?{mode}"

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
    def writing(self, *, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """A transaction that happens whole or not at all. A `durable` one outlasts a power cut."""
        with self._alone() as connection:
            # With a write-ahead log, NORMAL loses nothing when only the process is killed.
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            changes = connection.total_changes
            yield connection
            if connection.total_changes != changes:
                connection.execute("UPDATE store SET revision = revision + 1")
            connection.commit()

    def use_write_ahead_log(self) -> None:
        with self._alone() as connection:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("SELECT revision FROM store").fetchall()  # This makes the log.
            # Elsewhere SQLite gives the log the permissions of the file.
            restrict_on_windows(Path(f"{self.path.resolve()}-wal"))

    def copy_to(self, path: Path) -> None:
        with self.connection() as connection, closing(sqlite3.connect(path)) as copy:
            connection.backup(copy)

    def scrub(self) -> None:
        """Rewrite the file and empty its log, so that no deleted byte is left in either."""
        with self._alone() as connection:
            connection.execute("VACUUM")
        deadline = time.monotonic() + _SECONDS_TO_WAIT_FOR_READERS
        # In short tries, so that writers are not kept waiting for a reader too.
        while not self._empty_log():
            if time.monotonic() > deadline:
                raise UnbraidError(
                    f"{self.path}: the messages are deleted, but another program's long read keeps "
                    "traces of them on the disk. Run the same command again when it has finished."
                )
            time.sleep(0.1)

    def format(self, connection: sqlite3.Connection) -> int:
        """The store's format, or 0 for an empty file that may become a store."""
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != APPLICATION_ID and (tables or version or not self._may_be_empty):
            raise UnbraidError(f"{self.path}: {_CAUSES[sqlite3.SQLITE_NOTADB]}.")
        if version > FORMAT:
            raise UnbraidError(
                f"{self.path}: was written by a newer unbraid (format {version}, and this one "
                f"reads up to {FORMAT}). Upgrade unbraid."
            )
        return int(version)

    @contextmanager
    def _alone(self) -> Iterator[sqlite3.Connection]:
        """A connection that holds the write lock against other threads and processes."""
        if self._read_only:
            raise UnbraidError(f"{self.path}: was opened for reading only.")
        with self._one_thread:
            try:
                held = self._one_process.acquire(poll_interval=0.002)
            except OSError as error:
                busy = isinstance(error, Timeout)
                cause = _CAUSES[sqlite3.SQLITE_BUSY if busy else sqlite3.SQLITE_READONLY]
                raise UnbraidError(f"{self.path}: {cause}.") from error
            with held, self.connection() as connection:
                yield connection

    def _empty_log(self) -> bool:
        with self._alone() as connection:
            connection.execute("PRAGMA busy_timeout = 50")
            [busy, *_] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            connection.execute(f"PRAGMA busy_timeout = {_SECONDS_TO_WAIT_FOR_A_WRITER * 1000}")
        return not busy

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._address,
            uri=True,
            timeout=_SECONDS_TO_WAIT_FOR_A_WRITER,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.executescript(f"""
            PRAGMA query_only = {self._read_only};
            PRAGMA secure_delete = ON;
            PRAGMA cache_size = -32000;
            PRAGMA wal_autocheckpoint = 400;
            PRAGMA journal_size_limit = 33554432;
        """)
        return connection

    def _create_private_file(self) -> None:
        try:
            create_private(self.path)
        except OSError as error:
            raise UnbraidError(f"{self.path}: cannot be created: {error.strerror}") from error
        if not self.path.is_file():
            raise UnbraidError(f"{self.path}: is not a file. Name one, such as chat.db.")
