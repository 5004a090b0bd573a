"""A real Dask scheduler and two workers, on loopback."""

import json
import subprocess
import sys
import time

import pytest

from helpers import COMMAND, run

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the workers' processes."""
    distributed = pytest.importorskip("distributed")
    contact = tmp_path / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *common, "--scheduler-file", contact]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path)

    scheduler = dask("scheduler", "--port", "0")
    workers = [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        with distributed.Client(scheduler_file=str(contact), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads(contact.read_text())["address"], scheduler, workers
    finally:
        for process in (*workers, scheduler):
            process.kill()
            process.wait()


@pytest.fixture
def chat(tmp_path):
    rows = (
        {"channel": "aab"[n % 3], "author": f"u{n % 11}", "text": f"u{n % 7}: w{n % 89} w{n % 53}?"}
        for n in range(80_000)
    )
    path = tmp_path / "chat.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def split_on(address, chat):
    command = [*COMMAND, "split", chat, "--to", "jsonl", "--cluster", address]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)


def test_the_output_is_that_of_one_process_even_if_a_worker_is_killed(cluster, chat):
    address, _, workers = cluster
    with split_on(address, chat) as process:
        # The unread pipe holds the run in its middle.
        first = process.stdout.read(1)
        workers[0].kill()
        rest, _ = process.communicate(timeout=120)
    assert process.returncode == 0
    assert first + rest == run("split", chat, "--to", "jsonl").stdout_bytes


def test_losing_the_scheduler_is_a_clear_error(cluster, chat):
    address, scheduler, _ = cluster
    with split_on(address, chat) as process:
        process.stdout.read(1)
        scheduler.kill()
        time.sleep(0.5)
        _, errors = process.communicate(timeout=120)
    assert process.returncode == 1
    assert b"Error: " in errors
    assert b"Traceback" not in errors
