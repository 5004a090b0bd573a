"""The store of an inbox that was given none: temporary, unless a person has worked in it."""

import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unbraid.store import Store
from unbraid.triage import Settings

_log = logging.getLogger(__name__)


@contextmanager
def kept_if_corrected(source: str, settings: Settings | None = None) -> Iterator[Store]:
    """A store for the chat that `source` names. The same `source` finds its corrections again."""
    home = Path(os.getenv("XDG_DATA_HOME") or Path.home() / ".local" / "share", "unbraid")
    kept = home / f"inbox-{hashlib.sha256(os.fsencode(source)).hexdigest()[:12]}.db"
    if kept.exists():
        _log.info("Going on with your corrections in %s", kept)
        with Store(kept, settings=settings) as store:
            yield store
        return

    with tempfile.TemporaryDirectory(prefix="unbraid-") as folder:
        store = Store(Path(folder, kept.name), settings=settings)
        _log.info("Without --db, this inbox is kept only if you correct or close something in it.")
        try:
            yield store
        finally:
            with store:
                is_corrected = store.last_correction() is not None
            if is_corrected:
                home.mkdir(mode=0o700, parents=True, exist_ok=True)
                if kept.exists():  # Another run of the same command ended first.
                    kept = kept.with_stem(f"{kept.stem}-{os.getpid()}")
                # With the write-ahead log, if a request that was cut off has left one.
                for file in Path(folder).iterdir():
                    shutil.move(file, f"{kept}{file.name.removeprefix(store.path.name)}")
                _log.info("Your corrections are kept in %s", kept)
