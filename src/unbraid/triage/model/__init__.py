"""A small network that reads a message in its conversation, and says what it does."""

import zipfile
import zlib
from pathlib import Path

BUNDLED = Path(__file__).with_name("bundled.model")
FOLDER = "triage/"  # Inside a model file.


def checksum(path: str | Path) -> str:
    """Changes with the weights. It reads only the zip's directory."""
    try:
        with zipfile.ZipFile(path) as archive:
            parts = [part.CRC for part in archive.infolist() if part.filename.startswith(FOLDER)]
    except (OSError, zipfile.BadZipFile):
        return "unreadable"  # Loading it says why.
    return f"{zlib.crc32(repr(parts).encode()):08x}"
