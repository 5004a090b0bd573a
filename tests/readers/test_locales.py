import runpy
from pathlib import Path

import orjson
import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_shipped_words_for_times_are_those_of_cldr():
    extract = runpy.run_path(str(ROOT / "tools" / "extract_locales.py"))["extract"]
    assert orjson.loads((ROOT / "src/unbraid/readers/locales.json").read_bytes()) == extract()
