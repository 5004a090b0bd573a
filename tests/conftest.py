import pytest
from hypothesis import Phase, settings

import unbraid  # It turns telemetry off, so it comes before any test's own imports.

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    # Shrinking a failure that runs the model takes minutes, and the seed reproduces it anyway.
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def keep_out_of_the_users_keys_and_folders(monkeypatch, tmp_path_factory):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "UNBRAID_API_KEY", "UNBRAID_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))


@pytest.fixture(scope="session")
def method():
    return unbraid.load_method()


@pytest.fixture
def inbox(tmp_path, method):
    with unbraid.Inbox(tmp_path / "chat.db", method) as inbox:
        yield inbox


@pytest.fixture
def save(tmp_path):
    def save(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return save
