"""The headline: `unbraid split` as a whole process, against merely embedding the same messages.

python benchmarks/speed.py CORPORA/ubuntu/train/*.raw.txt [--against PYTHON]

PYTHON is the interpreter of an environment with another release, which is then run in turn.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EMBEDDED = 10_000  # A random sample: embedding them all would take minutes, at the same rate.
TURNS = 11


def timed(
    *arguments: str | Path, runs: int = 3, python: str = sys.executable
) -> tuple[float, float]:
    """The median seconds of a command, and its peak memory in MB."""
    seconds, peak = [], 0
    for _ in range(runs):
        started = time.perf_counter()
        command = [python, "-m", "unbraid", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {' '.join(command)}")
        seconds.append(time.perf_counter() - started)
        peak = max(peak, usage.ru_maxrss)
    return statistics.median(seconds), peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def main(logs: list[Path], against: str | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        whole, out = Path(folder, "whole.log"), Path(folder, "out.jsonl")
        with whole.open("wb") as joined:
            joined.writelines(log.read_bytes() for log in logs)
        help_seconds, _ = timed("--help")
        small_seconds, _ = timed("split", logs[0], "--to", "jsonl")
        job, ours, theirs = ("split", whole, "--to", "jsonl", "-o", out), [], []
        for _ in range(TURNS):
            ours.append(timed(*job, runs=1))
            if against:
                theirs.append(timed(*job, runs=1, python=against))
        seconds, megabytes = map(statistics.median, zip(*ours, strict=True))

        # Only now, since a child's peak memory starts from its parent's.
        import unbraid
        from embedding import embedding_rate

        texts = [message.text for message in unbraid.read(whole)]
    yardstick = embedding_rate(random.Random(0).sample(texts, min(EMBEDDED, len(texts))))
    rate = len(texts) / seconds
    print(f"unbraid --help   {help_seconds:8.2f} s")
    print(f"first log alone  {small_seconds:8.2f} s")
    print(f"unbraid split    {rate:8,.0f} messages/s ({len(texts):,} in {megabytes:.0f} MB)")
    print(f"MiniLM int8      {yardstick:8,.0f} messages/s")
    print(f"ratio            {rate / yardstick:8.1f}")
    if against:
        other, its_megabytes = map(statistics.median, zip(*theirs, strict=True))
        print(f"other release    {len(texts) / other:8,.0f} messages/s ({its_megabytes:.0f} MB)")
        print(f"ratio            {other / seconds:8.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path)
    parser.add_argument("--against", metavar="PYTHON")
    main(**vars(parser.parse_args()))
