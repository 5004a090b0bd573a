"""How the command ends when things go wrong, as a real process where that matters."""

import signal
import subprocess
import sys
import time
import zipfile

import pytest

from helpers import COMMAND, EXAMPLE, KILL, run, run_process, started
from unbraid.methods.model.file import BUNDLED


@pytest.fixture
def long_log(tmp_path):
    path = tmp_path / "long.log"
    lines = (
        f"[10:{n // 500 % 60:02}] <user{n % 7}> user{n % 5}: w{n % 97}?\n" for n in range(20_000)
    )
    path.write_text("".join(lines))
    return path


def start(*arguments, **options):
    return started([*COMMAND, *arguments], stderr=subprocess.PIPE, **options)


def flipped(model):
    middle = len(model) // 2
    return model[:middle] + bytes([model[middle] ^ 1]) + model[middle + 1 :]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda model: model[:5000], flipped])
def test_a_damaged_model_is_named(tmp_path, damage):
    (tmp_path / "mine.model").write_bytes(damage(BUNDLED.read_bytes()))
    result = run("split", EXAMPLE, "--model", tmp_path / "mine.model")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "mine.model: is damaged" in result.stderr


@pytest.mark.parametrize(
    ("format", "cause"), [(1, "is damaged, or is not a model file"), (99, "newer unbraid")]
)
def test_a_zip_that_holds_no_network_of_ours_is_refused(tmp_path, format, cause):
    with zipfile.ZipFile(tmp_path / "mine.model", "w") as archive:
        archive.writestr("model.json", f'{{"format": {format}, "slope": 1, "offset": 0}}')
        archive.writestr("network.onnx", "not a network")
    result = run("split", EXAMPLE, "--model", tmp_path / "mine.model")
    assert result.exit_code == 1
    assert cause in result.stderr


def test_the_bundled_model_is_small_and_names_no_file_or_training_word():
    model = BUNDLED.read_bytes()
    assert len(model) < 13 << 20
    assert not [
        word for word in (b".py", b"ubuntu", b"ubottu", b"haskell") if word in model.lower()
    ]


@pytest.mark.slow
def test_help_and_a_plain_split_load_nothing_heavy():
    def loaded(*arguments):
        command = [sys.executable, "-X", "importtime", *COMMAND[1:], *map(str, arguments)]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return {line.rpartition("|")[2].strip() for line in lines.split("\n")}

    heavy = {"torch", "scipy", "sklearn", "httpx2", "fastapi", "distributed"}
    assert not loaded("--help") & (heavy | {"numpy"})
    assert loaded("split", EXAMPLE) & (heavy | {"numpy"}) == {"numpy"}


@pytest.mark.slow
def test_a_closed_pipe_ends_quietly(long_log):
    with start("split", long_log, "--to", "jsonl", stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
        assert process.wait() == 0


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, KILL])
def test_an_interrupted_run_ends_quietly_and_leaves_the_old_output(tmp_path, ending):
    out = tmp_path / "out.jsonl"
    out.write_text("old")
    with start("split", "-", "-o", out, stdin=subprocess.PIPE) as process:
        while len(list(tmp_path.iterdir())) < 2:
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(ending)
        assert process.stderr.read() == b""
        assert process.wait() != 0
    assert out.read_text() == "old"
    assert ending == KILL or list(tmp_path.iterdir()) == [out]


@pytest.mark.slow
def test_a_full_disk_leaves_the_old_output(tmp_path):
    import resource

    out = tmp_path / "out.jsonl"
    out.write_text("old")
    result = run_process(
        "split", EXAMPLE, "-o", out,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )  # fmt: skip
    assert result.returncode == 1
    assert b"out.jsonl: cannot be written" in result.stderr
    assert (out.read_text(), list(tmp_path.iterdir())) == ("old", [out])


@pytest.mark.slow
def test_workers_give_the_same_bytes(long_log):
    alone = run("split", long_log, "--to", "jsonl")
    together = run_process("split", long_log, "--to", "jsonl", "--workers", 2)
    assert together.stdout == alone.stdout_bytes
    assert alone.stdout.count("\n") == 20_000
