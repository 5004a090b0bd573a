"""The headline: `unbraid split` as a whole process, against merely embedding the same messages.

python benchmarks/speed.py CORPORA/ubuntu/train/*.raw.txt
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EMBEDDED = 10_000  # A random sample: embedding them all would take minutes, at the same rate.


def timed(*arguments: str | Path, runs: int = 3) -> tuple[float, float]:
    """The median seconds of a command, and its peak memory in MB."""
    seconds, peak = [], 0
    for _ in range(runs):
        started = time.perf_counter()
        command = [sys.executable, "-m", "unbraid", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {' '.join(command)}")
        seconds.append(time.perf_counter() - started)
        peak = max(peak, usage.ru_maxrss)
    return statistics.median(seconds), peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def main(logs: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        whole, out = Path(folder, "whole.log"), Path(folder, "out.jsonl")
        with whole.open("wb") as joined:
            joined.writelines(log.read_bytes() for log in logs)
        help_seconds, _ = timed("--help")
        small_seconds, _ = timed("split", logs[0], "--to", "jsonl")
        seconds, megabytes = timed("split", whole, "--to", "jsonl", "-o", out)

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


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main([Path(name) for name in sys.argv[1:]])
