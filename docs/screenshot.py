"""Make inbox.png, the inbox above the braid. Needs playwright, pillow and Chromium.

python docs/screenshot.py
"""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).parent
WIDTH, HEIGHT, GAP = 1200, 590, 8


def main():
    sys.path.append(str(DOCS.parent / "tests"))
    from serving import chromium, serving

    example = DOCS.parent / "examples" / "community.jsonl"
    picture = Image.new("RGB", (WIDTH, 2 * HEIGHT + GAP), "#c9c9c4")
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(example, "--db", Path(folder, "chat.db")) as address,
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.goto(f"{address}/?channel=help")
        picture.paste(Image.open(io.BytesIO(page.screenshot())))
        page.goto(f"{address}/braid?channel=help")
        page.locator(".row", has_text="production is down").evaluate(
            "row => row.closest('.log').scrollTop = row.offsetTop - row.closest('.log').offsetTop"
        )
        picture.paste(Image.open(io.BytesIO(page.screenshot())), (0, HEIGHT + GAP))
    picture.save(DOCS / "inbox.png", optimize=True)


if __name__ == "__main__":
    main()
