"""Paths in a bucket, on a real S3-compatible server on loopback."""

import json
import os
import socket
import time
from contextlib import ExitStack
from subprocess import DEVNULL

import pytest

from helpers import ROOT, rows, run, run_process, started
from test_out_dir import rows_in, rows_of_one_process, write_logs

pytestmark = pytest.mark.slow

_PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


def free_ports(count):
    with ExitStack() as open_sockets:
        listeners = (socket.create_server(("127.0.0.1", 0)) for _ in range(count))
        return [open_sockets.enter_context(each).getsockname()[1] for each in listeners]


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """A file system with the bucket "chat". This process and its children reach only that."""
    if not (weed := os.getenv("UNBRAID_TEST_SEAWEEDFS")):
        pytest.skip("needs SeaweedFS: source .ci/s3.sh")
    s3fs = pytest.importorskip("s3fs")
    folder, ports = tmp_path_factory.mktemp("s3"), dict(zip(_PORTS, free_ports(8), strict=True))
    keys = [{"accessKey": "test", "secretKey": "test-secret"}]
    user = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "List", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    command = [weed, "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    command += ["-s3.port.iceberg=0", f"-s3.config={folder}/s3.json", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=16", "-volume.max=40", "-master.peers=none"]
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    with (
        pytest.MonkeyPatch.context() as patch,
        started(command, stdout=DEVNULL, stderr=DEVNULL, cwd=folder) as server,
    ):
        for name, value in environment.items():
            patch.setenv(name, value)
        while True:
            assert server.poll() is None
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", ports["s3.port"])) == 0:
                    break
            time.sleep(0.2)
        system = s3fs.S3FileSystem(use_listings_cache=False)
        system.mkdir("chat")
        yield system


def test_workers_read_and_write_a_bucket_and_a_rerun_skips_what_is_finished(s3, tmp_path):
    chat = write_logs(tmp_path / "logs")
    # Slack's names are in a file of their own, which each worker has to find.
    (chat / "slack" / "general").mkdir(parents=True)
    (chat / "slack" / "users.json").write_text('[{"id": "U1", "name": "ana"}]')
    (chat / "slack" / "general" / "2026-03-05.json").write_text(
        '[{"type": "message", "user": "U1", "text": "hi", "ts": "1772701200.000100"}]'
    )
    s3.put(str(chat), "chat/logs", recursive=True)
    command = ["split", "s3://chat/logs", "--out-dir", "s3://chat/out"]
    assert "4 files in s3://chat/out." in run_process(*command, "--workers", 2, text=True).stderr
    s3.rm("chat/out/room1.jsonl")
    assert "3 of them finished earlier" in run(*command).stderr
    s3.get("chat/out/*.jsonl", f"{tmp_path}/out/")
    written = rows_in(tmp_path / "out")
    assert written == rows_of_one_process(chat) and written["general"][0]["author"] == "ana"


def test_any_command_reads_and_writes_one_file_in_a_bucket(s3):
    example = ROOT / "examples" / "community.jsonl"
    s3.put(str(example), "chat/one/community.jsonl")
    address = "s3://chat/one/community.jsonl"
    assert run("triage", address, "-o", "s3://chat/queue.jsonl").exit_code == 0
    written = list(map(json.loads, s3.cat("chat/queue.jsonl").splitlines()))
    assert written == rows(run("triage", example, "--to", "jsonl"))
    assert "part of the input" in run("split", "s3://chat/one", "-o", address).stderr


@pytest.mark.parametrize("source", ["s3://chat/absent", "s3://absent/logs"])
def test_a_wrong_address_is_named_and_writes_nothing(s3, source):
    result = run("split", source, "-o", "s3://chat/nothing.jsonl")
    assert result.exit_code == 1 and source in result.stderr
    assert not s3.exists("chat/nothing.jsonl")


def test_a_wrong_key_is_an_error_and_not_an_empty_folder(s3):
    s3.pipe("chat/secret.log", b"[09:00] <ana> hi\n")
    wrong = os.environ | {"AWS_SECRET_ACCESS_KEY": "wrong"}
    result = run_process("split", "s3://chat/secret.log", env=wrong, text=True)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "no such file" not in result.stderr
