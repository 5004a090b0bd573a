"""Each writer's CPU time on 500,000 messages, beside what the model spends on the same messages.

python benchmarks/writers.py FILE... [--messages N]
"""

import argparse
import datetime as dt
import os
import time
from itertools import count, islice

import unbraid
from unbraid.engine.batch import place
from unbraid.writers import FORMATS, write

_START = dt.datetime(2026, 1, 1, tzinfo=dt.UTC)


def repeated(files, wanted):
    """The files' messages, over and over, as one channel with dates."""
    endless = (message for _ in count() for file in files for message in unbraid.read(file))
    for number, message in enumerate(islice(endless, wanted)):
        said = _START + dt.timedelta(seconds=8 * number)
        yield unbraid.Message(
            message.text, message.author, said, str(number), "help", message.system
        )


def cpu_seconds(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--messages", type=int, default=500_000)
    arguments = parser.parse_args()

    messages = list(repeated(arguments.files, arguments.messages))
    model, placed = cpu_seconds(lambda: list(place(messages, unbraid.load_method())))
    del messages[:]
    print(f"{'':<22}{'µs a message':>14}{'of the model':>14}")
    print(f"{'the model':<22}{model / len(placed) * 1e6:>14.1f}")
    cases = {to: {"to": to} for to in FORMATS}
    cases["jsonl --min-size 2"] = {"to": "jsonl", "min_size": 2}
    cases["jsonl --pseudonyms"] = {"to": "jsonl", "pseudonyms": True, "secret": "s"}
    for name, settings in cases.items():
        spent, _ = cpu_seconds(lambda settings=settings: write(placed, os.devnull, **settings))
        print(f"{name:<22}{spent / len(placed) * 1e6:>14.1f}{spent / model:>14.0%}", flush=True)


if __name__ == "__main__":
    main()
