"""Open a store's file in this release's format, with its derived tables up to date."""

import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from unbraid.store import derived, migrations
from unbraid.store.database import Database
from unbraid.store.schema import FORMAT
from unbraid.triage import Settings


def open_to_write(
    path: Path, settings: Settings | None, resources: ExitStack, *, create: bool
) -> Database:
    """Create or upgrade the store in place. An upgrade happens whole or not at all."""
    database = resources.enter_context(closing(Database(path, create=create)))
    if not _is_current(database, settings):
        with database.writing(durable=True) as connection:
            # Asked again, because another process may have done it meanwhile.
            migrations.upgrade(connection, database.format(connection))
            derived.refresh(connection, settings)
    if create:
        # Only now, so that the header which `is_store` reads is in the file itself.
        database.use_write_ahead_log()
    return database


def open_to_read(path: Path, settings: Settings | None, resources: ExitStack) -> Database:
    """The store itself or, where it would have to be upgraded, an upgraded copy."""
    database = resources.enter_context(closing(Database(path, read_only=True)))
    if _is_current(database, settings):
        return database
    copy = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="unbraid-")), path.name)
    database.copy_to(copy)
    with ExitStack() as upgrading:
        open_to_write(copy, settings, upgrading, create=False)
    return resources.enter_context(closing(Database(copy, read_only=True)))


def _is_current(database: Database, settings: Settings | None) -> bool:
    with database.reading() as connection:
        return database.format(connection) == FORMAT and derived.is_current(connection, settings)
