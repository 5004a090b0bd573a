"""`unbraid split` on more chat, on awkward chat and on more processes, against an ordinary file.

python benchmarks/shapes.py LOG...
"""

import json
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from speed import timed

SIZE = 100_000

# Each gives the fields that differ from those of ordinary message number n.
SHAPES = {
    "ordinary": lambda n: {},
    "one author": lambda n: {"author": "ana"},
    "100,000 authors": lambda n: {"author": f"user{n}"},
    "one endless conversation": lambda n: {"reply_to": str(n - 1)},
    "all times equal": lambda n: {"time": 1_700_000_000},
    "10,000 channels in turn": lambda n: {"channel": f"room{n // 10}"},
    "10,000 channels at once": lambda n: {"channel": f"room{n % 10_000}"},
    "every 20th of 40,000 characters": lambda n: {} if n % 20 else {"text": "long word " * 4000},
}


def write(path: Path, chat: list[dict], size: int, shape: str) -> Path:
    with path.open("w") as lines:
        for n, row in enumerate(islice(cycle(chat), size)):
            ordinary = {"id": str(n), "time": 1_700_000_000 + 10 * n, **row}
            print(json.dumps(ordinary | SHAPES[shape](n)), file=lines)
    return path


def main(logs: list[str]) -> None:
    # Read in another process, since a child's peak memory starts from its parent's.
    command = [sys.executable, "-m", "unbraid", "split", *logs, "--to", "jsonl"]
    rows = map(json.loads, subprocess.run(command, capture_output=True).stdout.splitlines())
    chat = [{"author": row["author"], "text": row["text"]} for row in rows if not row["system"]]
    runs = [
        *((shape, shape, SIZE, ()) for shape in SHAPES),
        ("ten times as many", "ordinary", 10 * SIZE, ()),
        ("--workers 2", "ordinary", SIZE, ("--workers", "2")),
    ]
    ordinary = None
    with tempfile.TemporaryDirectory() as folder:
        for title, shape, size, options in runs:
            path = write(Path(folder, "chat.jsonl"), chat, size, shape)
            seconds, megabytes = timed("split", path, "--to", "jsonl", *options, runs=1)
            ordinary = ordinary or seconds
            print(f"| {title} | {seconds / ordinary:.1f} | {megabytes:.0f} |", flush=True)
    print(f"The ordinary {SIZE:,} messages took {ordinary:.1f} s.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
