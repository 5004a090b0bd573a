"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from subprocess import DEVNULL, PIPE

import pytest

import unbraid
from helpers import COMMAND, EXAMPLE, KILL, run, run_process, started

pytestmark = pytest.mark.slow

_ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder, processes):
        self._contact, self._processes = folder / "scheduler.json", processes
        self.scheduler = self._dask("scheduler", "--port", "0")
        self.workers = []

    def connect(self):
        from distributed import Client

        return Client(scheduler_file=str(self._contact), timeout=60)

    def add_workers(self, count, **options):
        arguments = ["worker", "--nthreads", "1", "--no-nanny"]
        self.workers += [self._dask(*arguments, **options) for _ in range(count)]
        with self.connect() as client:
            client.wait_for_workers(count, timeout=60)
            self.address = client.scheduler.address

    def _dask(self, *arguments, **options):
        command = [sys.executable, "-m", "dask", *arguments, *_ON_LOOPBACK]
        command += ["--scheduler-file", self._contact]
        process = started(command, stderr=DEVNULL, cwd=self._contact.parent, **options)
        return self._processes.enter_context(process)


@pytest.fixture
def cluster(tmp_path):
    pytest.importorskip("distributed")
    with ExitStack() as processes:
        yield Cluster(tmp_path, processes)


def messages(count):
    for n in range(count):
        text = f"u{n % 7}: w{n % 89} w{n % 53}?"
        yield {"channel": "aab"[n % 3], "author": f"u{n % 11}", "text": text}


@pytest.fixture
def chat(tmp_path):
    path = tmp_path / "chat.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in messages(80_000)))
    return path


def split_on(cluster, chat):
    """Its unread pipe holds the run in the middle."""
    command = [*COMMAND, "split", chat, "--to", "jsonl", "--cluster", cluster.address]
    return started(command, stdout=PIPE, stderr=PIPE, bufsize=0)


def test_the_output_is_that_of_one_process_even_if_a_worker_is_killed(cluster, chat):
    cluster.add_workers(2)
    with split_on(cluster, chat) as process:
        first = process.stdout.read(1)
        cluster.workers[0].kill()
        rest, _ = process.communicate(timeout=120)
    assert process.returncode == 0
    assert first + rest == run("split", chat, "--to", "jsonl").stdout_bytes


def test_a_run_that_loses_every_worker_says_so_and_goes_on_with_a_new_one(cluster, chat):
    cluster.add_workers(1)
    with ThreadPoolExecutor(1) as reader, split_on(cluster, chat) as process:
        first = process.stdout.read(1)
        cluster.workers[0].kill()
        rest = reader.submit(process.stdout.read)
        assert any(b"no workers left" in line for line in process.stderr)
        cluster.add_workers(1)
        assert process.wait() == 0
    assert first + rest.result() == run("split", chat, "--to", "jsonl").stdout_bytes


def assert_lost(cluster, process):
    _, errors = process.communicate(timeout=120)
    assert process.returncode == 1
    assert f"Error: {cluster.address}: the Dask scheduler was lost" in errors.decode()
    assert b"Traceback" not in errors


@pytest.mark.parametrize("ending", [KILL, signal.SIGTERM])
def test_losing_the_scheduler_is_a_clear_error(cluster, chat, ending):
    cluster.add_workers(1)
    with split_on(cluster, chat) as process:
        process.stdout.read(1)
        cluster.scheduler.send_signal(ending)
        cluster.scheduler.wait()
        assert_lost(cluster, process)


def test_losing_the_scheduler_while_it_hands_over_a_result_is_a_clear_error(cluster):
    def die_when_asked_for_a_result(dask_scheduler):
        dask_scheduler.handlers["gather"] = lambda **_: os._exit(1)

    cluster.add_workers(1)
    with cluster.connect() as client:
        client.run_on_scheduler(die_when_asked_for_a_result)
    with split_on(cluster, EXAMPLE) as process:
        assert_lost(cluster, process)


def test_a_job_sent_after_the_scheduler_was_lost_fails(cluster):
    cluster.add_workers(1)
    method = unbraid.load_method(cluster=cluster.address)
    assert unbraid.split(messages(10), method=method)
    cluster.scheduler.kill()
    cluster.scheduler.wait()
    # The first may be sent before Dask has noticed. The second is not.
    for _ in range(2):
        with pytest.raises(unbraid.UnbraidError, match="scheduler was lost"):
            unbraid.split(messages(10), method=method)


def test_workers_with_another_unbraid_are_refused(cluster, tmp_path):
    other = tmp_path / "site" / "unbraid-0.0.1.dist-info"
    other.mkdir(parents=True)
    (other / "METADATA").write_text("Name: unbraid\nVersion: 0.0.1\n")
    cluster.add_workers(1, env=os.environ | {"PYTHONPATH": str(other.parent)})
    result = run_process("split", EXAMPLE, "--cluster", cluster.address, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert "a worker has unbraid 0.0.1" in result.stderr


def test_workers_without_unbraid_are_a_clear_error(cluster, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "unbraid.py").write_text("raise ImportError('No module named unbraid')")
    cluster.add_workers(1, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    result = run_process("split", EXAMPLE, "--cluster", cluster.address, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert "same unbraid" in result.stderr
    assert "Traceback" not in result.stderr
