"""Each job through each interface, small and large, against `split` on the command line.

python benchmarks/interfaces.py LOG
"""

import json
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from itertools import islice
from pathlib import Path

import unbraid
from speed import timed
from unbraid.triage import rank

SIZES = (1_000, 100_000)
MESSAGES_IN_A_POST = 1_000


def seconds(call) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def over_http(rows: list[dict], db: Path) -> float:
    command = [sys.executable, "-m", "unbraid", "serve", "--db", db, "--port", "0", "--no-token"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **options) as server:
        address = next(m[0] for line in server.stdout if (m := re.search(r"http://[\d.:]+", line)))

        def post() -> None:
            for at in range(0, len(rows), MESSAGES_IN_A_POST):
                body = json.dumps(rows[at : at + MESSAGES_IN_A_POST]).encode()
                headers = {"Content-Type": "application/json"}
                request = urllib.request.Request(f"{address}/api/messages", body, headers)
                urllib.request.urlopen(request).read()

        try:
            return seconds(post)
        finally:
            server.terminate()


def measure(log: str, size: int, folder: Path) -> dict[str, float]:
    said = islice((m for m in unbraid.read(log) if not m.system), size)
    rows = [
        {"id": str(n), "author": m.author, "text": m.text, "time": 1_700_000_000 + 10 * n}
        for n, m in enumerate(said)
    ]
    chat = folder / f"{size}.jsonl"
    chat.write_text("".join(json.dumps(row) + "\n" for row in rows))
    store = folder / f"{size}.db"
    watch = ("watch", chat, "--once", "--db", folder / f"{size}-watch.db")
    return {
        "`split --to jsonl`": timed("split", chat, "--to", "jsonl", runs=1)[0],
        "`triage`": timed("triage", chat, runs=1)[0],
        "`draft`": timed("draft", chat, runs=1)[0],
        "`ask`": timed("ask", chat, "wifi drops after suspend", runs=1)[0],
        "`faq`": timed("faq", chat, runs=1)[0],
        "`report`": timed("report", chat, runs=1)[0],
        "`import`": timed("import", chat, "--db", store, runs=1)[0],
        "`ask` of a store": timed("ask", store, "wifi drops after suspend", runs=1)[0],
        "`report` of a store": timed("report", store, runs=1)[0],
        "`watch --once --db`": timed(*watch, runs=1)[0],
        "Python `split` of dicts": seconds(lambda: unbraid.split(rows)),
        "Python `Splitter.extend`": seconds(lambda: unbraid.Splitter().extend(rows)),
        "Python `split` and `rank`": seconds(lambda: rank(unbraid.split(rows))),
        "`POST /api/messages`": over_http(rows, folder / f"{size}-http.db"),
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        columns = [measure(sys.argv[1], size, Path(scratch)) for size in SIZES]
    references = [next(iter(column.values())) for column in columns]
    print(f"| Seconds of the first row | {' | '.join(f'{took:.2f}' for took in references)} |")
    for title in columns[0]:
        ratios = (column[title] / took for column, took in zip(columns, references, strict=True))
        print(f"| {title} | {' | '.join(f'{ratio:.1f}' for ratio in ratios)} |")
