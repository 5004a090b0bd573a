import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def keep_out_of_the_users_keys(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
