"""Who spends the CPU time of `split --out-dir`, beside one process on the same files.

python benchmarks/scale.py FILE... [--messages N] [--channels N] [--workers N]

The files' messages are written over and over as JSON Lines, with a file for each channel.
"""

import argparse
import datetime as dt
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import count, islice
from pathlib import Path

import unbraid

_START = dt.datetime(2026, 1, 1, tzinfo=dt.UTC)
# A command's own CPU time and that of its workers, printed as it ends.
_TIMED = """
import atexit, os, sys
from unbraid.cli import start
atexit.register(lambda: print(sum(os.times()[:2]), sum(os.times()[2:4])))
start()
"""


def write_channels(folder, files, messages, channels):
    endless = (message for _ in count() for file in files for message in unbraid.read(file))
    for channel in range(channels):
        with (folder / f"channel-{channel}.jsonl").open("w") as lines:
            for number, message in enumerate(islice(endless, messages // channels)):
                said = _START + dt.timedelta(seconds=8 * number, days=channel)
                row = {"id": number, "time": said.isoformat(), "author": message.author}
                print(json.dumps(row | {"text": message.text}), file=lines)


def timed(*arguments):
    start, command = time.monotonic(), [sys.executable, "-c", _TIMED, "split", *map(str, arguments)]
    own, workers = subprocess.run(command, capture_output=True, check=True).stdout.split()
    return float(own), float(workers), time.monotonic() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--channels", type=int, default=40)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        (chat := Path(folder, "chat")).mkdir()
        write_channels(chat, arguments.files, arguments.messages, arguments.channels)
        to_folder = [chat, "--out-dir", Path(folder, "out"), "--workers", arguments.workers]
        runs = {
            "one process": [chat, "-o", Path(folder, "all.jsonl")],
            "--out-dir": to_folder,
            "its rerun": to_folder,
        }
        print(f"{'':<14}   main, s  workers, s    main  µs a message   wall, s")
        for name, options in runs.items():
            own, workers, wall = timed(*options)
            each = (own + workers) / arguments.messages * 1e6
            share = own / (own + workers)
            print(
                f"{name:<14}{own:>10.2f}{workers:>12.2f}{share:>8.1%}{each:>14.1f}{wall:>10.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
