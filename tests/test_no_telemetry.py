"""Under default settings, no library that unbraid uses reports on it."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from urllib.request import urlopen

import pytest

from helpers import COMMAND, EXAMPLE, started

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("strace") and not os.getenv("CI"), reason="needs strace"),
]


@pytest.mark.parametrize("command", [["split"], ["triage"], ["serve", "--port", "0"]], ids=str)
def test_a_command_connects_nowhere_and_leaves_no_other_programs_files(command, tmp_path):
    home, calls = tmp_path / "home", tmp_path / "calls"
    home.mkdir()
    # Not this process's variables: importing unbraid has set some, and CI alone quiets libraries.
    env = {name: os.getenv(name, "") for name in ("PATH", "PYTHONPATH")} | {"HOME": str(home)}
    # strace also sees what compiled libraries do, which a hook in Python would not.
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=execve,connect,sendto,sendmsg,sendmmsg"]
    traced = [*trace, "-o", calls, *COMMAND, *command, EXAMPLE]
    with started(traced, env=env, stderr=subprocess.PIPE, text=True) as process:
        if command[0] == "serve":
            link = next(m for line in process.stderr if (m := re.search(r"(http:\S+)/(\S*)", line)))
            [server] = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            try:
                urlopen(f"{link[1]}/static/logo.svg").close()
            finally:
                os.kill(int(server), signal.SIGTERM)
        assert process.wait() == 0

    assert "execve(" in calls.read_text()
    assert "AF_INET" not in calls.read_text()
    left = [path.relative_to(home) for path in home.rglob("*") if path.is_file()]
    assert [path for path in left if "unbraid" not in path.parts] == []
