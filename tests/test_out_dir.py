"""`split --out-dir`: a file for each channel, with the rows that one process gives."""

import json
import os
import signal
import time
from pathlib import Path
from subprocess import PIPE

import pytest

import unbraid
from helpers import COMMAND, EXAMPLE, ROOT, SHARED, needs_shared, rows, run, started
from test_cluster import cluster  # noqa: F401
from unbraid.sharding import split_to_folder

COMMUNITY = ROOT / "examples" / "community.jsonl"


def rows_in(folder):
    """Each file's rows by their channel, of which a file has one."""
    found = {}
    for path in folder.glob("*.jsonl"):
        table = [json.loads(line) for line in path.read_bytes().splitlines()]
        for channel in {row["channel"] for row in table}:
            assert found.setdefault(channel, table) is table
    return found


def rows_of_one_process(*arguments):
    found = {}
    for row in rows(run("split", *arguments, "--to", "jsonl")):
        found.setdefault(row["channel"], []).append(row)
    return found


def write_logs(folder, channels=3, days=2, lines=20):
    for channel in range(channels):
        (folder / f"room{channel}").mkdir(parents=True)
        for day in range(1, days + 1):
            said = (
                f"[09:{n * 60 // lines:02}] <u{n % 7}> u{n % 3}: w{n % 89} on {day} in {channel}?\n"
                for n in range(lines)
            )
            (folder / f"room{channel}" / f"2026-03-{day:02}.log").write_text("".join(said))
    return folder


def versions(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("*.jsonl")}


def test_the_files_hold_the_rows_of_one_process(tmp_path):
    chat = write_logs(tmp_path / "chat")
    write_logs(chat / "elsewhere", channels=1, lines=9)  # Another channel of the same name.
    (chat / "README.md").write_text("These are our logs.")
    (chat / "all.jsonl").write_bytes(COMMUNITY.read_bytes())
    # Two exports of one chat, which only their overlap shows.
    lines = [f"[2026-03-05 10:{n:02}:00] <u{n % 3}> this is line {n}\n" for n in range(30)]
    (chat / "older.log").write_text("".join(lines[:20]))
    (chat / "newer.log").write_text("".join(lines[12:]))
    result = run("split", chat, "--out-dir", tmp_path / "out")
    assert "README.md" in result.stderr and "7 files" in result.stderr
    assert rows_in(tmp_path / "out") == rows_of_one_process(chat)


@needs_shared
@pytest.mark.slow
def test_every_sample_gives_the_rows_of_one_process(tmp_path):
    for app in filter(Path.is_dir, (SHARED / "cases").iterdir()):
        readable = [
            c for c in sorted(app.iterdir()) if not run("split", c, "--to", "csv").exit_code
        ]
        result = run("split", *readable, "--out-dir", tmp_path / app.name)
        assert result.exit_code == 0, result.stderr
        assert rows_in(tmp_path / app.name) == rows_of_one_process(*readable), app.name


def test_a_rerun_does_only_what_is_new_changed_or_missing(tmp_path):
    chat, out = write_logs(tmp_path / "chat", channels=4), tmp_path / "out"
    assert split_to_folder(chat, out) == ([f"room{n}.jsonl" for n in range(4)], 0, 160)
    assert split_to_folder(chat, out)[1:] == (4, 0)
    before = versions(out)
    (chat / "room0" / "2026-03-03.log").write_text("[09:00] <ana> is anyone here today?\n")
    (out / "room1.jsonl").unlink()
    (out / "room2.jsonl").write_text("{}\n")
    assert split_to_folder(chat, out)[1:] == (1, 121)
    assert versions(out)["room3.jsonl"] == before["room3.jsonl"]
    assert rows_in(out) == rows_of_one_process(chat)
    for changed in {"min_size": 2}, {"reading": {"bots": "u1"}}, {}:
        assert split_to_folder(chat, out, **changed).skipped == 0


@pytest.mark.parametrize(
    "options",
    [
        ["--channel", "#HELP", "--since", "2026-03-05"],
        ["--state", "answered", "--no-bots"],
        ["--pseudonyms", "--secret", "s"],
    ],
)
def test_the_options_mean_what_they_mean_for_one_file(tmp_path, options):
    assert run("split", COMMUNITY, EXAMPLE, "--out-dir", tmp_path, *options).exit_code == 0
    assert rows_in(tmp_path) == rows_of_one_process(COMMUNITY, EXAMPLE, *options)


def test_pseudonyms_hide_a_person_in_every_channel_and_in_the_names_of_files(tmp_path):
    chat, out = tmp_path / "chat", tmp_path / "out"
    chat.mkdir()
    (chat / "Wilhelmina.log").write_text("[09:00] <Wilhelmina> hello\n")
    (chat / "b.log").write_text("[09:00] <bo> where is Wilhelmina today?\n")
    split_to_folder(chat, out, pseudonyms=True, secret="s")
    (out / "b.jsonl").unlink()
    assert split_to_folder(chat, out, pseudonyms=True, secret="s").skipped == 1
    for path in filter(Path.is_file, out.rglob("*")):
        assert "wilhelmina" not in (path.name + path.read_text()).lower()


def test_any_channels_name_gives_a_file_of_its_own_inside_the_folder(tmp_path):
    names = ["../up", "a/b", "a%2Fb", "General", "general", ".unbraid", "CON", "x" * 400, "日本語"]
    chat = tmp_path / "chat.jsonl"
    chat.write_text("".join(json.dumps({"channel": name, "text": "hi"}) + "\n" for name in names))
    files = split_to_folder(chat, tmp_path / "out").files
    assert len({name.lower() for name in files}) == len(names) and "日本語.jsonl" in files
    assert sorted(rows_in(tmp_path / "out")) == sorted(names)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["chat.jsonl", "out"]


def test_a_store_keeps_its_corrections(tmp_path, inbox):
    inbox.add(COMMUNITY)
    threads = [each.row.thread for each in inbox.queue("help", limit=2).conversations]
    inbox.merge("help", *threads)
    assert run("split", inbox.path, "--out-dir", tmp_path / "out").exit_code == 0
    assert rows_in(tmp_path / "out") == rows_of_one_process(inbox.path)


def test_no_input_is_replaced_or_read_back_and_mistakes_are_named(tmp_path):
    (log := tmp_path / "a.jsonl").write_text('{"text": "hi"}\n{"text": "ho"}\n')
    for arguments, cause in [
        ([log, "--out-dir", tmp_path], "part of the input"),
        ([tmp_path, "--out-dir", tmp_path / "out"], "a rerun would read it"),
        ([log, "--out-dir", log], "Choose another"),
        (["-", "--out-dir", tmp_path / "out"], "pipe"),
        ([log, "--out-dir", tmp_path / "out", "--channel", "b"], 'No channel is called "b"'),
        ([log, "--out-dir", tmp_path / "out", "-o", "x"], "neither -o"),
    ]:
        result = run("split", *arguments)
        assert result.exit_code and cause in result.stderr
    assert len(list(unbraid.read(log))) == 2


@pytest.mark.slow
def test_a_killed_workers_part_is_done_again(tmp_path):
    psutil = pytest.importorskip("psutil")
    chat, out = write_logs(tmp_path / "chat", channels=6, lines=2500), tmp_path / "out"
    with started([*COMMAND, "split", chat, "--out-dir", out, "--workers", 2], stderr=PIPE) as split:
        while not list(out.glob("*.jsonl")):
            assert split.poll() is None
            time.sleep(0.02)
        children = psutil.Process(split.pid).children()
        os.kill(next(c.pid for c in children if "spawn_main" in str(c.cmdline())), signal.SIGKILL)
        _, errors = split.communicate(timeout=200)
    assert split.returncode == 0 and b"done again" in errors
    assert rows_in(out) == rows_of_one_process(chat)
    assert not list(out.glob(".*.part"))


@pytest.mark.slow
def test_workers_share_the_channels_of_one_large_file(tmp_path):
    chat = tmp_path / "chat.jsonl"
    said = ({"channel": f"c{n % 5}", "author": f"u{n % 7}", "text": f"w{n}"} for n in range(25_000))
    chat.write_text("".join(json.dumps(row) + "\n" for row in said))
    assert split_to_folder(chat, tmp_path / "out", workers=2).messages == 25_000
    assert rows_in(tmp_path / "out") == rows_of_one_process(chat)


@pytest.mark.slow
def test_on_dask_a_killed_workers_part_is_done_again(tmp_path, cluster):  # noqa: F811
    chat, out = write_logs(tmp_path / "chat", channels=12, lines=2500), tmp_path / "out"
    cluster.add_workers(2)
    with started(
        [*COMMAND, "split", chat, "--out-dir", out, "--cluster", cluster.address]
    ) as split:
        while not list(out.glob("*.jsonl")):
            assert split.poll() is None
            time.sleep(0.02)
        with cluster.connect() as client:
            assert all(client.processing().values())  # Each worker has parts to do.
        cluster.workers[0].kill()
        assert split.wait(200) == 0
    assert rows_in(out) == rows_of_one_process(chat)
    assert not list(out.glob(".*.part"))
