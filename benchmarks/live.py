"""How fast `watch` and the store are, on real logs repeated up to any size.

python benchmarks/live.py backlog corpora/ubuntu/train [MESSAGES]
python benchmarks/live.py grown corpora/ubuntu/train [MESSAGES]
python benchmarks/live.py services corpora/ubuntu/train [MESSAGES]

`backlog` compares catching up with `split`. `grown` times one line at a time into an empty store,
then feeds the same process a backlog, times single lines again, and times the store's queries.
It needs Linux's /proc. `services` runs `serve --watch` on the tests' stand-ins: it compares reading
history with `import`, and times an event until the HTTP API has its message.
"""

import datetime as dt
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from itertools import cycle, islice
from pathlib import Path
from typing import IO, Any
from urllib.error import HTTPError
from urllib.request import urlopen

import unbraid
from unbraid.live import Feed
from unbraid.store import Store
from unbraid.triage import OPEN_STATES

UNBRAID = [sys.executable, "-m", "unbraid"]
LINES_TIMED = 500
EVENTS_TIMED = 100


def log_lines(folder: Path) -> Iterator[bytes]:
    """An endless log at a message a second, so that a million all fall in the queue's two weeks."""
    logs = (unbraid.read(path) for path in sorted(folder.glob("*.raw.txt")))
    said = cycle(m for log in logs for m in log if m.author and not m.system)
    for second, message in enumerate(said):
        moment = dt.datetime(2026, 1, 1) + dt.timedelta(seconds=second)
        yield f"{moment.isoformat()}  <{message.author}> {message.text}\n".encode()


def cpu_seconds(*arguments: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*UNBRAID, *arguments], stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def backlog(lines: Iterator[bytes], log: Path, db: Path, count: int = 100_000) -> None:
    log.write_bytes(b"".join(islice(lines, count)))
    split = cpu_seconds("split", log, "--to", "jsonl")
    watch = cpu_seconds("watch", log, "--db", db, "--once", "--to", "jsonl")
    print(f"split  {count / split:,.0f} messages a second of CPU")
    print(f"watch  {count / watch:,.0f}, which is {split / watch:.2f} of that")
    print(f"store  {db.stat().st_size / count:.0f} bytes a message")


def grown(lines: Iterator[bytes], log: Path, db: Path, count: int = 1_000_000) -> None:
    log.touch()
    command = [*UNBRAID, "watch", log, "--db", db, "--to", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watch, log.open("ab", 0) as file:
        written = 0

        def send(number: int) -> tuple[float, float]:
            """Seconds until the last row, by the clock and of the process's CPU."""
            nonlocal written
            block, written = b"".join(islice(lines, number)), written + number
            cpu, start = cpu_so_far(watch.pid), time.perf_counter()
            file.write(block)
            wait_for_row(watch.stdout, written - 1)
            return time.perf_counter() - start, cpu_so_far(watch.pid) - cpu

        try:
            for size in sorted({1000, count // 5, count}):
                while written < size:
                    send(min(size - written, 50_000))
                wall, cpu = zip(*(send(1) for _ in range(LINES_TIMED)), strict=True)
                print(
                    f"after {size:>9,}: {spread(wall)} by the clock, {spread(cpu)} of CPU, "
                    f"{peak_memory(watch.pid)} at most",
                    flush=True,
                )
        finally:
            watch.terminate()
    queries(db)


def services(lines: Iterator[bytes], log: Path, db: Path, count: int = 5000) -> None:
    from pytest import MonkeyPatch

    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    texts = [
        line.decode().partition("> ")[2].strip() for line in islice(lines, count + EVENTS_TIMED)
    ]
    for app in "discord", "slack", "zulip":
        (folder := log.with_name(app)).mkdir()
        with MonkeyPatch.context() as patch:
            service = getattr(import_module(f"services.{app}"), app.title())(folder, patch)
            for name, value in service.secrets.items():
                patch.setenv(name, value)
            authors = random.Random(0).choices(["ana", "bo", "chen"], k=count)
            for number, author in enumerate(authors):
                service.say(author, texts[number], ago=(count - number) * 60)
            imported = cpu_seconds("import", service.export(folder), "--db", folder / "export.db")
            print(f"{app}: `import` takes {imported:.1f} s of CPU for {count:,} messages")
            follow(service, folder / db.name, texts[count:])
            service.close()


def follow(service: Any, db: Path, texts: list[str]) -> None:
    command = [*UNBRAID, "serve", "--watch", service.address, "--db", db, "--port", "0"]
    with subprocess.Popen([*command, "--no-token"], stderr=subprocess.PIPE, text=True) as server:
        try:
            said = ""
            while "Following" not in said or "http://" not in said:
                said += server.stderr.readline() or sys.exit(said)
            print(f"  starting and reading them as history: {cpu_so_far(server.pid):.1f} s of CPU")
            site, wall, cpu = said[said.index("http://") :].split()[0], [], []
            for text in texts:
                before, start = cpu_so_far(server.pid), time.perf_counter()
                id = service.say("ana", text)
                while not is_there(f"{site}api/threads/{id}"):
                    time.sleep(0.02)
                wall.append(time.perf_counter() - start)
                cpu.append(cpu_so_far(server.pid) - before)
            print(f"  from an event to the API: {spread(wall)} by the clock, {spread(cpu)} of CPU")
        finally:
            server.terminate()


def is_there(url: str) -> bool:
    try:
        urlopen(url).close()
    except HTTPError:
        return False
    return True


def wait_for_row(rows: IO[bytes], id: int) -> None:
    wanted = b'{"id":"%d"' % id
    if not any(row.startswith(wanted) for row in rows):
        sys.exit("watch ended early")


def spread(seconds: Sequence[float]) -> str:
    cuts = statistics.quantiles(seconds, n=100)
    return f"median {cuts[49] * 1000:.1f} and p99 {cuts[98] * 1000:.1f} ms"


def cpu_so_far(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def peak_memory(pid: int) -> str:
    status = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    return f"{int(status['VmHWM'].split()[0]) // 1024} MB"


def queries(db: Path) -> None:
    with Store(db) as store:
        [channel], feed = store.channels(), Feed(store)
        name, middle = channel.name, str(channel.messages // 2)
        other = store.queue().conversations[0].thread.id
        calls: dict[str, Callable[[], object]] = {
            "queue, first page": store.queue,
            "queue, open only": lambda: store.queue(name, OPEN_STATES),
            "queue, a rare state": lambda: store.queue(name, ["done", "chatter"]),
            "queue, last page": lambda: store.queue(offset=channel.conversations - 50),
            "a conversation": lambda: store.conversation(name, middle),
            "a page of the channel": lambda: store.page(name, around=middle),
            "search, common words": lambda: store.search("the a to", name),
            "search, a rare phrase": lambda: store.search('"the the the"'),
            "similar conversations": lambda: store.similar(["wifi", "driver", "install", "ubuntu"]),
            "overview": store.overview,
            "move and undo": lambda: (store.move(name, middle, other), store.undo()),
            "post after a correction": lambda: feed.post([{"channel": name, "text": "hello?"}]),
        }
        for label, call in calls.items():
            start = time.process_time()
            call()
            print(f"{label:24} {(time.process_time() - start) * 1000:6.1f} ms of CPU")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run = {"backlog": backlog, "grown": grown, "services": services}[sys.argv[1]]
        paths = Path(scratch, "help.log"), Path(scratch, "chat.db")
        run(log_lines(Path(sys.argv[2])), *paths, *map(int, sys.argv[3:]))
