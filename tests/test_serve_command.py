"""`unbraid serve` as a process: where it listens, and what it leaves on disk."""

import json
import socket
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, Request, build_opener, urlopen

import pytest

from helpers import EXAMPLE, run, run_process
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
    [kept] = tmp_path.rglob("*.db")
    assert kept.stat().st_mode & 0o077 == 0
    with serving(kept) as address:
        assert state_of(address, 6) == "done"


def test_an_open_address_gets_a_token(tmp_path):
    with serving("--db", tmp_path / "chat.db", "--host", "0.0.0.0", token=True) as address:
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


def status_with(address, token):
    request = Request(f"{address}/api/threads", headers={"Authorization": f"Bearer {token}"})
    try:
        with urlopen(request) as response:
            return response.status
    except HTTPError as error:
        return error.code


def test_by_default_it_asks_for_a_token_that_only_its_owner_can_read(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    file = tmp_path / "unbraid" / "token"

    def start():
        with serving("--db", tmp_path / "chat.db", token=True) as link:
            address, token = link.split("/?token=")
            assert (status_with(address, ""), status_with(address, token)) == (401, 200)
        assert (file.read_text().strip(), file.stat().st_mode & 0o077) == (token, 0)
        return token

    first = start()
    assert start() == first
    file.chmod(0o644)
    assert start() != first


@pytest.mark.parametrize(("options", "token"), [([], "env"), (["--token", "a&b"], "a%26b")])
def test_the_link_signs_in_with_a_chosen_token(options, token, tmp_path, monkeypatch):
    monkeypatch.setenv("UNBRAID_TOKEN", "env")
    with serving("--db", tmp_path / "chat.db", *options, token=True) as link:
        assert link.endswith(f"/?token={token}")
        with build_opener(HTTPCookieProcessor()).open(link) as response:
            assert (response.status, "token" in response.url) == (200, False)


@pytest.mark.parametrize("options", [["--host", "0.0.0.0"], ["--token", "x"]])
def test_no_token_is_refused_where_it_cannot_be_meant(options):
    result = run("serve", EXAMPLE, "--port", 0, "--no-token", *options)
    assert (result.exit_code, "--no-token" in result.stderr) == (1, True)
