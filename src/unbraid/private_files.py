"""Make files that only their owner can read."""

import os
import subprocess
import sys
from pathlib import Path

# Windows' name for whoever owns a file, in any language.
_OWNER_RIGHTS = "*S-1-3-4"


def create_private(path: Path) -> None:
    """Create an empty file, or restrict an empty one that is there."""
    if not path.exists():
        path.touch(0o600)
    elif path.is_file() and not path.stat().st_size:
        path.chmod(0o600)
    else:
        return
    restrict_on_windows(path)


def restrict_on_windows(path: Path) -> None:
    """There a mode only sets the read-only flag, and a file inherits its folder's readers."""
    if sys.platform == "win32":
        icacls = Path(os.environ["SYSTEMROOT"], "System32", "icacls.exe")
        rights = ["/inheritance:r", "/grant:r", f"{_OWNER_RIGHTS}:F"]
        # It fails on a disk without permissions, such as FAT, where nothing more can be done.
        subprocess.run([icacls, path.absolute(), *rights], capture_output=True, check=False)
