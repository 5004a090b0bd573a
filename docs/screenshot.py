"""Make inbox.png, the inbox above the braid. Needs playwright, pillow and Chromium.

python docs/screenshot.py
"""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).parent
WIDTH, HEIGHT, GAP = 1400, 640, 8
SCROLL_TO_TOP = """element => {
    const list = element.closest(".log, .legend");
    list.scrollTop += element.getBoundingClientRect().top - list.getBoundingClientRect().top - 2;
}"""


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
        for part in (".row", ".legend li"):
            page.locator(part, has_text="how do I change the timezone").evaluate(SCROLL_TO_TOP)
        picture.paste(Image.open(io.BytesIO(page.screenshot())), (0, HEIGHT + GAP))
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2).save(
        DOCS / "inbox.png", optimize=True
    )


if __name__ == "__main__":
    main()
