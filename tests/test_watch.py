import gzip
import json
import os
import random
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unbraid
from helpers import COMMAND, EXAMPLE, rows, run, run_process, started
from live_helpers import chat, irc_log, last_rows, running, wait_until
from unbraid.live import Watch
from unbraid.store import Store


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "help.log"
    path.touch()
    return path


@pytest.fixture
def db(tmp_path):
    return tmp_path / "chat.db"


def append(path, *texts):
    with path.open("a") as file:
        file.writelines(f"[09:00] <ana> {text}\n" for text in texts)


def stored(db):
    with Store(db) as store:
        return [message.to_dict() for message in store.messages()]


def said(db):
    return [(row["id"], row["text"]) for row in stored(db)]


def catch_up(changes):
    """Let a `Watch` run until it has looked at its file and found nothing new."""
    quiet = 0
    while quiet < 2:
        quiet = 0 if next(changes) else quiet + 1


@pytest.mark.parametrize(
    "text", [irc_log(90), "".join(json.dumps(r) + "\n" for r in chat(90))], ids=["irc", "jsonl"]
)
def test_standard_input_gives_what_split_gives(text):
    watched = rows(run("watch", "-", input=text.removesuffix("\n")))
    assert last_rows(watched) == rows(run("split", "-", "--to", "jsonl", input=text))


@settings(max_examples=6)
@given(st.lists(st.integers(0, 7000), max_size=6), st.booleans())
def test_restarts_at_any_byte_give_what_split_gives(tmp_path_factory, method, cuts, as_json):
    records = ({name: r[name] for name in ("author", "text", "time")} for r in chat(80))
    text = "".join(json.dumps(r) + "\n" for r in records) if as_json else irc_log(80)
    folder, printed = tmp_path_factory.mktemp("restarts"), []
    for cut in [*sorted(cuts), None]:
        (folder / "log").write_text(text[:cut])
        with Watch(folder / "log", folder / "db", method, once=True) as watch:
            printed += [message.to_dict() for changed in watch for message in changed]
    expected = [message.to_dict() for message in unbraid.stream(folder / "log", method)]
    assert last_rows(printed) == stored(folder / "db") == expected


def test_a_restart_prints_nothing_again_and_knows_the_day(log, db):
    log.write_text("--- Log opened Thu Mar 05 09:00:00 2026\n09:01 < ana> one\n")
    assert len(rows(run("watch", log, "--db", db, "--once"))) == 1
    assert rows(run("watch", log, "--db", db, "--once")) == []
    append(log, "two")
    assert rows(run("watch", log, "--db", db, "--once"))[-1]["time"] == "2026-03-05T09:00:00"


def test_a_half_written_line_waits_for_its_end(log, db, method):
    line = "[09:00] <ana> naïve question\n".encode()
    with Watch(log, db, method) as watch, log.open("ab", buffering=0) as file:
        changes = iter(watch)
        file.write(line[:17])
        catch_up(changes)
        assert said(db) == []
        file.write(line[17:])
        catch_up(changes)
    assert said(db) == [("0", "naïve question")]


def rename(log):
    log.rename(f"{log}.1")


def copy_and_truncate(log):
    shutil.copy(log, f"{log}.1")
    log.write_text("")


@pytest.mark.parametrize("rotate", [rename, copy_and_truncate])
@pytest.mark.parametrize("while_running", [True, False])
def test_rotation_loses_and_repeats_nothing(log, db, method, rotate, while_running):
    append(log, "one")
    with Watch(log, db, method) as watch:
        changes = iter(watch)
        catch_up(changes)
        append(log, "two")
        rotate(log)
        append(log, "three, which is longer than what was there before", "one")
        if while_running:
            catch_up(changes)
            assert len(said(db)) == 4
    append(log, "five")
    run("watch", log, "--db", db, "--once")
    assert [(id, text[:3]) for id, text in said(db)] == list(
        zip("01234", ["one", "two", "thr", "one", "fiv"], strict=True)
    )


def test_a_log_is_not_held_open_and_is_finished_under_any_new_name(log, db, method):
    append(log, "one")
    with Watch(log, db, method) as watch:
        changes = iter(watch)
        catch_up(changes)
        assert log not in [link.resolve() for link in Path("/proc/self/fd").glob("*")]
        append(renamed := log.rename(log.with_name("yesterday")), "two")
        catch_up(changes)
        append(renamed, "three")
        append(log, "four")
        catch_up(changes)
    assert [text for _, text in said(db)] == ["one", "two", "three", "four"]


def test_two_rotations_while_stopped_lose_nothing(log, db):
    append(log, "one")
    run("watch", log, "--db", db, "--once")
    for age, text in (2, "two"), (1, "three"):
        append(log, text)
        os.utime(log.rename(f"{log}.{age}"), (0, 1000 - age))
    append(log, "four")
    run("watch", log, "--db", db, "--once")
    assert [text for _, text in said(db)] == ["one", "two", "three", "four"]


def test_an_empty_log_that_was_written_and_rotated_is_read(log, db):
    os.utime(log, (0, 1000))
    run("watch", log, "--db", db, "--once")
    append(log, "one")
    rename(log)
    append(log, "two")
    for _ in range(2):
        run("watch", log, "--db", db, "--once")
    assert [text for _, text in said(db)] == ["one", "two"]


def test_a_log_that_was_rotated_and_packed_is_finished(log, db):
    append(log, "one")
    run("watch", log, "--db", db, "--once")
    append(log, "two")
    log.with_name("help.log.1.gz").write_bytes(gzip.compress(log.read_bytes()))
    log.write_text("[09:00] <ana> three\n")
    run("watch", log, "--db", db, "--once")
    assert [text for _, text in said(db)] == ["one", "two", "three"]


def test_what_a_filter_left_out_is_read_without_it(log, db):
    log.write_text(
        "".join(json.dumps(r | {"channel": "ab"[int(r["id"]) % 2]}) + "\n" for r in chat(6))
    )
    run("watch", log, "--db", db, "--once", "--channel", "a")
    run("watch", log, "--db", db, "--once")
    assert [id for id, _ in said(db)] == list("024135")


def test_the_day_outlasts_a_rotation_and_a_restart(log, db):
    log.write_text("--- Log opened Thu Mar 05 09:00:00 2026\n08:01 < ana> one\n")
    run("watch", log, "--db", db, "--once")
    rename(log)
    for text in "two", "three":
        append(log, text)
        run("watch", log, "--db", db, "--once")
    assert [row["time"][:10] for row in stored(db)] == ["2026-03-05"] * 3


@pytest.mark.parametrize("size", [3, 90])
def test_a_renamed_folder_or_a_cut_first_line_doubles_nothing(tmp_path, db, save, size):
    lines = irc_log(size + 2).splitlines(keepends=True)
    run("watch", save("logs/help.log", "".join(lines[:size])), "--db", db, "--once")
    (tmp_path / "logs").rename(tmp_path / "irc")
    for part in lines[:-1], lines[1:]:
        run("watch", save("irc/help.log", "".join(part)), "--db", db, "--once")
    assert [text.split()[-1] for _, text in said(db)] == list(map(str, range(size + 2)))


def test_importing_a_watched_log_doubles_nothing(log, db, method):
    lines = irc_log(60).splitlines(keepends=True)
    for size, command in (20, "watch"), (40, "import"), (60, "watch"):
        log.write_text("".join(lines[:size]))
        run(command, log, "--db", db, *["--once"] * (command == "watch"))
    assert stored(db) == [message.to_dict() for message in unbraid.stream(log, method)]


def test_truncation_starts_the_file_over_and_a_longer_copy_does_not(log, db, method):
    append(log, "one")
    with Watch(log, db, method) as watch:
        changes = iter(watch)
        catch_up(changes)
        log.write_text("[09:00] <ana> two\n")
        catch_up(changes)
        append(log.with_name("copy"), "two", "three")
        log.with_name("copy").replace(log)
        catch_up(changes)
    assert said(db) == [("0", "one"), ("1", "two"), ("2", "three")]


def test_a_bad_line_is_reported_and_the_rest_go_on():
    result = run("watch", "-", input='{"text": "one"}\n{"text": \n{"text": "two"}\n')
    assert [row["text"] for row in last_rows(rows(result))] == ["one", "two"]
    assert "line 2" in result.stderr


def test_an_endless_line_is_skipped():
    result = run("watch", "-", input="[09:00] <a> x\n" + "y" * (17 << 20) + "\n[09:01] <b> z\n")
    assert [row["id"] for row in last_rows(rows(result))] == ["0", "2"]
    assert "line 2: is over 16 MiB" in result.stderr


def test_what_cannot_be_followed_is_refused(log, db):
    log.write_text("author,text\nana,hi\nbo,hello\n")
    assert "is in another format" in run("watch", log).stderr
    assert "no such file" in run("watch", f"{log}.typo", "--db", db).stderr
    assert not db.exists()


def test_a_second_watch_is_refused_and_the_first_goes_on(log, db, method):
    with Watch(log, db, method) as first:
        second = run("watch", EXAMPLE, "--db", db, "--once")
        append(log, "one")
        catch_up(iter(first))
    assert second.exit_code == 1
    assert "another `unbraid watch`" in second.stderr
    assert said(db) == [("0", "one")]


@pytest.mark.slow
def test_a_lone_message_is_printed_and_readable_at_once(db):
    with running("-", "--db", db) as watch:
        watch.process.stdin.write(b"[09:00] <ana> how do I mount a disk?\n")
        watch.process.stdin.flush()
        wait_until(lambda: watch.rows)
        assert rows(run("triage", db, "--to", "jsonl"))[0]["state"] == "unanswered"
        watch.process.terminate()
        assert (watch.wait(), watch.notes) == (0, [])


@pytest.mark.slow
def test_a_terminal_shows_the_queue(log):
    log.write_text("[09:00] <ana> why does [bold]this\x1b[31m fail?\n")
    screen, terminal = pytest.importorskip("pty").openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with started([*COMMAND, "watch", log], stdout=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        while b"1 unanswered" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):
            while piece := os.read(screen, 4096):
                shown += piece
        assert process.wait() == 0
    os.close(screen)
    assert b"why does [bold]this" in shown
    assert b"\x1b[31m" not in shown


@pytest.mark.slow
def test_a_full_disk_is_reported_and_nothing_printed_is_lost(log, db):
    resource = pytest.importorskip("resource")
    log.write_text(irc_log(14000))

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_400_000, 2_400_000))

    result = run_process("watch", log, "--db", db, "--once", preexec_fn=limit_file_size, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith(f"Error: {db}: the disk is full")
    printed = last_rows(map(json.loads, result.stdout.splitlines()))
    assert printed
    assert printed == stored(db)
    run("watch", log, "--db", db, "--once")
    assert stored(db) == rows(run("split", log, "--to", "jsonl"))


@pytest.mark.slow
def test_every_printed_message_is_stored_once_after_kill_9(log, db):
    """UNBRAID_TEST_KILLS=50 is the full trial."""
    chance, kills = random.Random(0), int(os.environ.get("UNBRAID_TEST_KILLS", "6"))
    lines = iter(irc_log(kills * 1100).splitlines(keepends=True))
    with log.open("a", buffering=1) as file:
        for _ in range(kills):
            file.writelines(next(lines) for _ in range(1000))
            with running(log, "--db", db) as watch:
                # Some are killed as they start, some in the backlog and some among single lines.
                if chance.random() < 0.7:
                    wait_until(lambda: watch.rows)
                else:
                    time.sleep(chance.random())
                for _ in range(chance.randrange(100)):
                    file.write(next(lines))
                    time.sleep(0.002)
            kept = {row["id"]: row["text"] for row in stored(db)}
            assert all(kept[row["id"]] == row["text"] for row in watch.rows)
    run("watch", log, "--db", db, "--once")
    assert stored(db) == rows(run("split", log, "--to", "jsonl"))
