"""A report's CPU time on a large store, beside reading the same store once.

python benchmarks/report.py STORE [--fill-from FILE...] [--messages N]

With --fill-from, the files' messages fill the store over and over, as 20 channels over three years.
"""

import argparse
import datetime as dt
import time
from collections import deque
from itertools import count, islice

import unbraid
from unbraid.inbox import Inbox
from unbraid.reports import render

_START, _LENGTH = dt.datetime(2023, 1, 1, tzinfo=dt.UTC), dt.timedelta(days=3 * 365)
_CHANNELS = 20


def spread_out(files, wanted):
    endless = (message for _ in count() for file in files for message in unbraid.read(file))
    each = wanted // _CHANNELS
    for channel in range(_CHANNELS):
        for number, message in enumerate(islice(endless, each)):
            # In bursts of 25, a minute apart.
            said = _START + _LENGTH * (number // 25 * 25 + channel) / each
            said += dt.timedelta(minutes=number % 25)
            yield unbraid.Message(message.text, message.author, said, str(number), f"c{channel}")


def least_milliseconds(work, tries):
    spent = []
    for _ in range(tries):
        start = time.process_time()
        work()
        spent.append(time.process_time() - start)
    return min(spent) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--fill-from", nargs="+")
    parser.add_argument("--messages", type=int, default=1_000_000)
    arguments = parser.parse_args()

    with Inbox(arguments.store) as inbox:
        if arguments.fill_from:
            inbox.add(spread_out(arguments.fill_from, arguments.messages))
        figures = inbox.report().figures
        print(f"{figures.messages:,} messages, {figures.conversations:,} conversations")
        for days in 7, 30, 365, None:
            since = days and dt.timedelta(days)

            def page(since=since):
                return render(inbox.report(since=since, zone="Europe/Berlin"), "html")

            period = f"{days} days" if days else "everything"
            print(f"{period:<16}{least_milliseconds(page, 3):8.0f} ms")
        reading = least_milliseconds(lambda: deque(inbox.messages(), maxlen=0), 1)
        print(f"{'reading it all':<16}{reading:8.0f} ms")


if __name__ == "__main__":
    main()
