import pytest

import unbraid
from sample_exports import save


@pytest.fixture
def read(tmp_path):
    """Save text, bytes or JSON under a name, and read it."""

    def save_and_read(content, name="chat", **options):
        return list(unbraid.read(save(tmp_path / name, content), **options))

    return save_and_read
