"""A real Synapse on loopback, and a community in it."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from itertools import count

import httpx2

from live_helpers import real_program, wait_until
from services.cable import Cable
from services.stand_in import BOT, PEOPLE

_NO_LIMIT = {"per_second": 1000, "burst_count": 1000}
_SETTINGS = {
    "server_name": "localhost",
    "report_stats": False,
    "signing_key_path": "signing.key",
    "media_store_path": "media",
    "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
    # It must talk to no other server.
    "trusted_key_servers": [],
    "federation_domain_whitelist": [],
    "enable_registration": True,
    "enable_registration_without_verification": True,
    "macaroon_secret_key": "test-only",
    "bcrypt_rounds": 4,
    "caches": {"sync_response_cache_duration": 0},
    **dict.fromkeys(("rc_message", "rc_registration", "rc_room_creation"), _NO_LIMIT),
    "rc_joins": {"local": _NO_LIMIT},
    "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), _NO_LIMIT),
}
_numbers = count()


class Synapse:
    def __init__(self, port):
        self.port, self.tokens = port, {}
        self._http = httpx2.Client(
            base_url=f"http://127.0.0.1:{port}/_matrix/client/", trust_env=False, timeout=60
        )

    def call(self, who, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.tokens[who]}"} if who else {}
        answer = self._http.request(method, f"v3/{path}", json=body, headers=headers)
        assert answer.is_success, answer.text
        return answer.json()

    def is_up(self):
        with suppress(httpx2.TransportError):
            return self._http.get("versions").is_success
        time.sleep(0.1)
        return False


@contextmanager
def synapse(folder):
    python = real_program("UNBRAID_TEST_SYNAPSE", "needs Synapse: source .ci/synapse.sh")
    with socket.create_server(("127.0.0.1", 0)) as free:
        server = Synapse(free.getsockname()[1])
    listener = {"port": server.port, "type": "http", "bind_addresses": ["127.0.0.1"]}
    listener["resources"] = [{"names": ["client"]}]
    (folder / "hs.yaml").write_text(json.dumps(_SETTINGS | {"listeners": [listener]}))
    (folder / "signing.key").write_text("ed25519 a_test " + "A" * 43)
    command = [python, "-I", "-m", "synapse.app.homeserver", "-c", "hs.yaml"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(lambda: process.poll() is not None or server.is_up(), 120)
            assert process.poll() is None, (folder / "log").read_text()
            for name in PEOPLE:
                account = {"username": name, "password": "pw", "auth": {"type": "m.login.dummy"}}
                server.tokens[name] = server.call(None, "POST", "register", account)["access_token"]
            yield server
        finally:
            process.kill()


class Matrix:
    app, backdates = "matrix", False
    has_history = has_deletions = has_edits = has_threads = True

    def __init__(self, server):
        self.call, self.cable = server.call, Cable(server.port)
        self.secrets = {"UNBRAID_MATRIX_TOKEN": server.tokens[BOT]}
        alias = f"help{next(_numbers)}"
        self.room = self.new_room(name="help", room_alias_name=alias, preset="public_chat")
        for name in "bo", "chen":
            self.call(name, "POST", f"join/{self.room}", {})
        self.host = f"matrix://127.0.0.1:{self.cable.port}"
        self.address = f"{self.host}/#{alias}:localhost"
        self.authors, self._reactions = {}, {}

    def close(self):
        self.cable.close()

    def new_room(self, **settings):
        return self.call("ana", "POST", "createRoom", settings)["room_id"]

    def send(self, who, kind, content):
        path = f"rooms/{self.room}/send/{kind}/{next(_numbers)}"
        id = self.call(who, "PUT", path, content)["event_id"]
        self.authors[id] = who
        return id

    def say(self, author, text, reply_to=None, *, thread=None):
        content = {"msgtype": "m.text", "body": text}
        if reply_to:
            content["m.relates_to"] = {"m.in_reply_to": {"event_id": reply_to}}
        if thread:
            content["m.relates_to"] = {"rel_type": "m.thread", "event_id": thread}
        return self.send(author, "m.room.message", content)

    def edit(self, id, text, by=None):
        content = {"msgtype": "m.text", "body": f"* {text}"}
        content["m.new_content"] = {"msgtype": "m.text", "body": text}
        content["m.relates_to"] = {"rel_type": "m.replace", "event_id": id}
        return self.send(by or self.authors[id], "m.room.message", content)

    def delete(self, id):
        self.call(self.authors[id], "PUT", f"rooms/{self.room}/redact/{id}/{next(_numbers)}", {})

    def react(self, id, who, emoji="👍", *, add=True):
        if add:
            relation = {"rel_type": "m.annotation", "event_id": id, "key": emoji}
            sent = self.send(who, "m.reaction", {"m.relates_to": relation})
            self._reactions[id, who, emoji] = sent
        else:
            self.delete(self._reactions[id, who, emoji])

    def rename(self, name):
        self.call("ana", "PUT", f"rooms/{self.room}/state/m.room.name", {"name": name})

    def events(self):
        return self.call("ana", "GET", f"rooms/{self.room}/messages?dir=f&limit=1000")["chunk"]

    @property
    def posts(self):
        ours = (event for event in self.events() if event["sender"] == f"@{BOT}:localhost")
        return [event["content"] for event in ours if event["type"] == "m.room.message"]

    def replies(self):
        return [(p["body"], p["m.relates_to"]["m.in_reply_to"]["event_id"]) for p in self.posts]

    def forbid_posting(self):
        path = f"rooms/{self.room}/state/m.room.power_levels"
        self.call("ana", "PUT", path, self.call("ana", "GET", path) | {"events_default": 50})

    def export(self, folder):
        """As Element writes it."""
        whole = {"room_name": "help", "export_date": "", "messages": self.events()}
        (path := folder / "matrix.json").write_text(json.dumps(whole))
        return path
