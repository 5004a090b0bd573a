"""Each reader's CPU time and memory, beside what the model spends on the same messages.

python benchmarks/readers.py FILE... [--messages N] [--only FORMAT...]

The files lend their authors and texts. Each format is read in a process of its own, at a tenth
of the size and at full size, so that the growth of its memory shows.
"""

import argparse
import datetime as dt
import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import unbraid
from unbraid.engine.batch import place

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from sample_exports import WRITERS

_START = dt.datetime(2026, 1, 13, tzinfo=dt.UTC)
# VmHWM rather than getrusage, whose peak a new process inherits from its parent.
_READ = """
import re, sys, time, unbraid
start = time.process_time()
count = sum(1 for _ in unbraid.read(sys.argv[1]))
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print([count, time.process_time() - start, int(peak) >> 10])
"""


def borrowed(files, wanted):
    said = (message for message in unbraid.read(files) if not message.system)
    return [
        unbraid.Message(m.text, m.author, _START + dt.timedelta(seconds=8 * n), str(n))
        for n, m in enumerate(islice(cycle(said), wanted))
    ]


def measure(write, messages):
    """Microseconds a message, and the peak of memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", _READ, write(Path(folder), messages)]
        count, seconds, peak = json.loads(subprocess.check_output(command))
    if count != len(messages):
        sys.exit(f"read {count:,} of {len(messages):,} messages")
    return seconds / count * 1e6, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--messages", type=int, default=500_000)
    parser.add_argument("--only", nargs="+", choices=WRITERS, default=WRITERS)
    arguments = parser.parse_args()

    messages = borrowed(arguments.files, arguments.messages)
    tenth = messages[: len(messages) // 10]
    method = unbraid.load_method("model")
    start = time.process_time()
    model = (sum(1 for _ in place(tenth, method)) / (time.process_time() - start)) ** -1 * 1e6
    print(f"The model takes {model:.1f} µs of CPU a message.\n")
    print("| Format | µs a message | Share of the model's time | MB at a tenth | MB |")
    print("|---|--:|--:|--:|--:|")
    for name in arguments.only:
        (_, small), (cost, peak) = (measure(WRITERS[name], part) for part in (tenth, messages))
        print(f"| {name} | {cost:.1f} | {cost / model:.2f} | {small} | {peak} |", flush=True)


if __name__ == "__main__":
    main()
