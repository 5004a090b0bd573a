"""Each job through each interface, on 1,000 and on 100,000 messages, in seconds.

python benchmarks/interfaces.py CHAT...

CHAT is anything that unbraid reads. Its channels are laid end to end as one, and repeated if they
are too short. The MCP rows need the `mcp` extra.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import httpx2
import mcp

import unbraid
from speed import timed
from unbraid.chat import by_channel, seconds_between
from unbraid.triage import rank

SIZES = (1_000, 100_000)
MESSAGES_IN_A_POST = 1_000
LONGEST_PAUSE = 3600
COMMAND = [sys.executable, "-m", "unbraid"]

Timings = Iterator[tuple[str, float]]


def seconds(call, *arguments, **options) -> float:
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


def endless_rows(sources: list[str]) -> Iterator[dict]:
    channels = by_channel(m for m in unbraid.read(sources) if not m.system).values()
    clock, before = 1_600_000_000, None
    for lap in count():
        for number, messages in enumerate(channels):
            for message in messages:
                clock += min(int(seconds_between(before, message.time)), LONGEST_PAUSE)
                before, prefix = message.time, f"{lap}-{number}-"
                yield {
                    "id": prefix + message.id,
                    "time": clock,
                    "author": message.author,
                    "text": message.text,
                    "reply_to": message.reply_to and prefix + message.reply_to,
                }


def on_the_command_line(chat: Path, store: Path, question: str, author: str) -> Timings:
    formats = ("jsonl", "text", "csv", "markdown", "html", "chunks", "finetune")
    jobs = {f"split --to {to}": ("split", chat, "--to", to) for to in formats}
    jobs["split --pseudonyms"] = "split", chat, "--to", "jsonl", "--pseudonyms"
    jobs["split --out-dir"] = "split", chat, "--out-dir", store.with_suffix(".out")
    jobs["watch --once"] = "watch", chat, "--once", "--db", store.with_suffix(".watch.db")
    jobs["import"] = jobs["import, again"] = "import", chat, "--db", store
    for source, of in (chat, ""), (store, ", of a store"):
        jobs |= {f"{job}{of}": (job, source) for job in ("triage", "draft", "faq", "report")}
        jobs[f"ask{of}"] = "ask", source, question
    jobs["split, of a store"] = "split", store, "--to", "jsonl"
    jobs["forget"] = "forget", "--db", store.with_suffix(".watch.db"), "--author", author
    for title, arguments in jobs.items():
        yield f"unbraid {title}", timed(*arguments, runs=1)[0]


def in_python(rows: list[dict], store: Path, question: str) -> Timings:
    yield "Python split", seconds(unbraid.split, rows)
    yield "Python Splitter.extend", seconds(unbraid.Splitter().extend, rows)
    yield "Python split and rank", seconds(lambda: rank(unbraid.split(rows)))
    yield "Python ask, of a store", seconds(unbraid.ask, store, question)


def over_http(rows: list[dict], store: Path, question: str) -> Timings:
    command = [*COMMAND, "serve", "--db", store, "--port", "0", "--no-token"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **options) as server:
        address = next(m[0] for line in server.stdout if (m := re.search(r"http://[\d.:]+", line)))
        client = httpx2.Client(base_url=f"{address}/api/", timeout=None, trust_env=False)

        def post() -> None:
            for at in range(0, len(rows), MESSAGES_IN_A_POST):
                client.post("messages", json=rows[at : at + MESSAGES_IN_A_POST]).raise_for_status()

        def get(path: str, **query: str) -> None:
            client.get(path, params=query).raise_for_status()

        try:
            yield "POST /api/messages", seconds(post)
            for path in "threads", "overview", "report", "faq", "export":
                yield f"GET /api/{path}", seconds(get, path)
            for path in "search", "ask":
                yield f"GET /api/{path}", seconds(get, path, q=question)
        finally:
            server.terminate()


async def over_mcp(store: Path, question: str) -> dict[str, float]:
    command, *arguments = [*COMMAND, "mcp", str(store)]
    server = mcp.StdioServerParameters(command=command, args=arguments, env=dict(os.environ))
    calls = {"queue": {}, "ask": {"question": question}, "search": {"query": question}}
    started = time.perf_counter()
    async with mcp.Client(server) as client:
        timings = {"MCP start": time.perf_counter() - started}
        for tool, given in (calls | {"report": {}, "faq": {}}).items():
            started = time.perf_counter()
            result = await client.call_tool(tool, given)
            timings[f"MCP {tool}"] = time.perf_counter() - started
            if result.is_error:
                sys.exit(f"failed: {tool}: {result.content}")
    return timings


def measure(rows: list[dict], folder: Path) -> dict[str, float]:
    chat, store = folder / f"{len(rows)}.jsonl", folder / f"{len(rows)}.db"
    chat.write_text("".join(json.dumps(row) + "\n" for row in rows))
    asked = next(row for row in rows if len(row["text"]) > 40 and row["text"][-1] in "?？")
    question = asked["text"][-100:].lstrip("-")
    return {
        **dict(on_the_command_line(chat, store, question, asked["author"])),
        **dict(in_python(rows, store, question)),
        **dict(over_http(rows, store.with_suffix(".http.db"), question)),
        **asyncio.run(over_mcp(store, question)),
    }


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    chat_rows = list(islice(endless_rows(sys.argv[1:]), max(SIZES)))
    with tempfile.TemporaryDirectory() as scratch:
        columns = [measure(chat_rows[:size], Path(scratch)) for size in SIZES]
    print(f"| Job | {' | '.join(f'{size:,} messages' for size in SIZES)} |")
    for job in columns[0]:
        print(f"| {job} | {' | '.join(f'{column[job]:.2f}' for column in columns)} |")
