"""`unbraid serve` as a process: where it listens, and what it leaves on disk."""

import json
import socket
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from helpers import EXAMPLE, run_process
from serving import serving

pytestmark = pytest.mark.slow


def state_of(address, id):
    with urlopen(f"{address}/api/threads/{id}") as response:
        return json.load(response)["triage"]["state"]


def test_without_a_store_corrections_are_kept_and_otherwise_nothing_is(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with serving(EXAMPLE) as address:
        assert address.startswith("http://127.0.0.1:")
        assert state_of(address, 6) != "done"
    assert list(tmp_path.rglob("*.db*")) == []

    with serving(EXAMPLE) as address:
        urlopen(f"{address}/api/corrections/done", b'{"id": "6"}').close()
    with serving(EXAMPLE) as address:
        assert state_of(address, 6) == "done"
    [kept] = tmp_path.rglob("*.db*")
    assert kept.stat().st_mode & 0o077 == 0
    with serving(kept) as address:
        assert state_of(address, 6) == "done"


def test_an_open_address_gets_a_token(tmp_path):
    with serving("--db", tmp_path / "chat.db", "--host", "0.0.0.0") as address:
        port, token = address.rpartition(":")[2].split("/?token=")
        threads = f"http://127.0.0.1:{port}/api/threads"
        with pytest.raises(HTTPError, match="401"):
            urlopen(threads)
        with urlopen(Request(threads, headers={"Authorization": f"Bearer {token}"})) as response:
            assert json.load(response) == []


def test_a_port_in_use_gets_one_clear_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run_process("serve", "--db", tmp_path / "chat.db", "--port", port, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith(f"Error: Cannot listen on 127.0.0.1, port {port}")
