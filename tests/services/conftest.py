import os
import re
from contextlib import closing, contextmanager
from importlib import import_module

import pytest

import unbraid
from irc_server import Inspircd
from live_helpers import wait_until
from services.irc import Irc
from services.matrix import Matrix, synapse
from unbraid.live import Watch


@pytest.fixture(autouse=True)
def without_the_users_secrets(monkeypatch):
    """With none, a test cannot reach a real service."""
    for name in [
        name for name in os.environ if re.search("^UNBRAID_.*_(TOKEN|KEY|EMAIL|URL)$", name)
    ]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def homeserver(tmp_path_factory):
    with synapse(tmp_path_factory.mktemp("synapse")) as server:
        yield server


@pytest.fixture
def open_community(request, tmp_path, monkeypatch):
    """Starts a service, and puts its secrets in the environment."""

    def start(app):
        if app == "matrix":
            community = Matrix(request.getfixturevalue("homeserver"))
        elif app == "irc":
            server = Inspircd(tmp_path)
            server.start()
            request.addfinalizer(server.stop)
            community = Irc(server)
        else:
            community = getattr(import_module(f"services.{app}"), app.title())(
                tmp_path, monkeypatch
            )
        request.addfinalizer(community.close)
        for name, value in community.secrets.items():
            monkeypatch.setenv(name, value)
        return community

    return start


@pytest.fixture
def community(request, open_community):
    return open_community(request.param)


@pytest.fixture
def inbox(tmp_path, method):
    with closing(unbraid.Inbox(tmp_path / "chat.db", method, allow_replies=True)) as inbox:
        yield inbox


@pytest.fixture
def following(inbox):
    """Follows an address in the background, from when it has caught up."""

    @contextmanager
    def follow(address, **options):
        with Watch(address, inbox, **options) as watch, watch.in_background():
            wait_until(lambda: inbox.sources()[0].state in ("live", "failed"))
            assert inbox.sources()[0].state == "live", inbox.sources()
            yield

    return follow
