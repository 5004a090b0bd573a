"""Time `import` against `split` on chat of several shapes, and changes to a large store.

    python benchmarks/store.py CORPORA [--large 1000000]

Times are CPU seconds, so that they mean the same on a busy machine.
"""

import argparse
import datetime as dt
import gc
import statistics
import tempfile
import time
from collections import deque
from itertools import cycle, islice
from pathlib import Path

import orjson

import unbraid

START = dt.datetime(2024, 1, 1, tzinfo=dt.UTC)
SHAPES = {
    "one channel": lambda n: {},
    "5,000 interleaved channels": lambda n: {"channel": f"room {n % 5000}"},
    "one conversation": lambda n: {"reply_to": str(n - 1)},
    "a topic for every ten": lambda n: {"source_topic": f"topic {n // 10}"},
}


def records(lines, start, stop, shape=SHAPES["one channel"]):
    for n, line in enumerate(islice(cycle(lines), start % len(lines), None), start):
        if n == stop:
            return
        time = (START + dt.timedelta(seconds=20 * n)).isoformat()
        said = {"author": line.author, "text": line.text, "time": time}
        yield {"id": str(n), "channel": "help", **said, **shape(n)}


def save(path, rows):
    path.write_bytes(b"".join(orjson.dumps(row) + b"\n" for row in rows))
    return path


def timed(job, *arguments):
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


def compare_with_split(lines, folder, size):
    for name, shape in SHAPES.items():
        path = save(folder / "chat.jsonl", records(lines, 0, size, shape))
        splitting = timed(lambda path: deque(unbraid.stream(path), 0), path)
        with unbraid.Inbox() as inbox:
            first, again = timed(inbox.add, path), timed(inbox.add, path)
        ratios = f"import {first / splitting:.1f} times that, again {again / splitting:.1f}"
        print(f"{name}: split {splitting:.2f} s, {ratios}")


def change_a_large_store(lines, folder, size):
    with unbraid.Inbox() as inbox:
        path = save(folder / "chat.jsonl", records(lines, 1000, size))
        print(f"import of {size:,}: {timed(inbox.add, path):.1f} s")
        path = save(folder / "chat.jsonl", records(lines, 0, 1000))
        print(f"1,000 older messages: {timed(inbox.add, path):.2f} s")
        live = [timed(inbox.post, [row]) for row in records(lines, size, size + 300)]
        median, p99 = statistics.median(live), statistics.quantiles(live, n=100)[-1]
        print(f"a live message: median {median * 1000:.1f} ms, p99 {p99 * 1000:.1f} ms")
        edit = {"id": str(size // 2), "channel": "help", "text": "is the disk full?"}
        print(f"an edit in the middle: {timed(inbox.post, [edit]) * 1000:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--large", type=int, default=1_000_000)
    options = parser.parse_args()
    gc.set_threshold(150_000)  # As the command line does.
    logs = sorted(options.corpora.glob("ubuntu/train/*.raw.txt"))[:60]
    lines = [message for log in logs for message in unbraid.read(log) if not message.system]
    with tempfile.TemporaryDirectory() as folder:
        if options.size:
            compare_with_split(lines, Path(folder), options.size)
        if options.large:
            change_a_large_store(lines, Path(folder), options.large)
