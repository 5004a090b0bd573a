"""What many test files need."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from unbraid.cli import main

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "help-channel.log"
SHARED = ROOT.parent / "shared"
CORPORA = SHARED / "corpora"
# Windows has no SIGKILL, and ends a process at once on SIGTERM.
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
COMMAND = [sys.executable, "-m", "unbraid"]

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the corpora in ../shared")


def run(*arguments, input=None):
    """Run the command line in this process. A traceback fails the test."""
    return CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)


def run_process(*arguments, **options):
    """Run the command line as a real process, for tests of pipes, signals and imports."""
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, **options)


@contextmanager
def started(command, **options):
    """A process that ends with the block. `with Popen` would wait for a stuck one for ever."""
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def rows(result):
    """The JSON Lines that a successful `run` printed."""
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.split("\n") if line]
