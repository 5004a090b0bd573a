"""The token that a server asks for when it is given none."""

import logging
import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from unbraid.errors import UnbraidError
from unbraid.output import open_output

_log = logging.getLogger(__name__)


def token_file() -> Path:
    return user_data_path("unbraid", appauthor=False) / "token"


def kept_token() -> str:
    """The user's token, made on first use. Browsers and scripts rely on its staying the same."""
    path = token_file()
    fresh = secrets.token_urlsafe(24)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), mode=0o600):
            token = _read(path)
            if not token:
                path.unlink(missing_ok=True)
                with open_output(path) as file:
                    file.write(f"{fresh}\n".encode())
    except (OSError, UnbraidError) as error:
        _log.warning("The token holds for this run only: %s", error)
        return fresh
    return token or fresh


def _read(path: Path) -> str:
    """The token, or "" if the file is missing or other users could have read it."""
    if not path.exists() or (os.name == "posix" and path.stat().st_mode & 0o077):
        return ""
    return path.read_text(errors="replace").strip()
