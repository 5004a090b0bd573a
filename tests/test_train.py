"""`unbraid train`, with real torch."""

import json
import random
import re

import numpy as np
import pytest

import unbraid
from helpers import EXAMPLE, ROOT, run
from unbraid.live import Feed
from unbraid.methods.base import Stretch
from unbraid.methods.model.file import ModelFile
from unbraid.methods.model.inputs import make_inputs
from unbraid.methods.model.lexicon import SUBJECT
from unbraid.methods.model.scorer import run_network
from unbraid.methods.model.tokens import tokenize
from unbraid.methods.model.transcript import transcribe
from unbraid.store import Store

DATA = ROOT / "tests" / "data"


def write_chat(path, count, label):
    """A channel with a habit of its own: "ping" always starts a conversation, and nothing else."""
    rng, rows, first = random.Random(count), [], 0
    for n in range(count):
        starts = n == 0 or rng.random() < 0.25
        first = n if starts else first
        text = "ping" if starts else rng.choice(["does anyone know how to fix this?", "hello all"])
        row = {"id": n, "author": f"user{rng.randrange(40)}", "text": text, "time": 1.7e9 + 60 * n}
        labels = {"thread": first, "reply_to": None if starts else first}
        rows.append(json.dumps(row | {label: labels[label]}))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(rows))
    return path


@pytest.mark.slow
def test_adapting_learns_a_channels_habit_from_its_reply_links(tmp_path):
    chat, model = write_chat(tmp_path / "chat.jsonl", 1500, "reply_to"), tmp_path / "mine.model"
    result = run("train", chat, "--start-from", "bundled", "-o", model)
    assert "The new model is better" in result.stdout, result.output
    unseen = write_chat(tmp_path / "unseen.jsonl", 300, "thread")
    adapted = unbraid.evaluate(unseen, unbraid.load_method(model=model)).scores
    assert adapted.one_to_one > 0.9 > unbraid.evaluate(unseen).scores.one_to_one


@pytest.mark.slow
def test_adapting_on_scattered_replies_keeps_conversations_and_confidence(tmp_path):
    rows = []
    for n in range(60):
        lines = [
            (f"asker{n}", f"why does widget{n} fail to start after the update?", None),
            ("chen", f"asker{n}: what does the log say?", 4 * n),
            (f"asker{n}", "chen: permission denied", 4 * n + 1),
            (f"asker{n}", "on the config file, that is", None),
        ]
        for step, (author, text, to) in enumerate(lines):
            time = 1.7e9 + 900 * n + 20 * step
            rows.append({"author": author, "text": text, "reply_to": to, "time": time})
    chat = tmp_path / "chat.jsonl"
    chat.write_text("\n".join(map(json.dumps, rows)))
    unbraid.train(chat, tmp_path / "m", start_from="bundled", steps=100)
    threads = unbraid.split(chat, unbraid.load_method(model=tmp_path / "m"), ignore_replies=True)
    assert [len(thread.messages) for thread in threads] == [4] * 60
    after = [message.confidence for thread in threads for message in thread.messages]
    before = [message.confidence for message in unbraid.stream(chat, ignore_replies=True)]
    assert after == pytest.approx(before, abs=0.1)
    adapted, bundled = ModelFile.load(tmp_path / "m"), ModelFile.load()
    assert (adapted.slope, adapted.offset) == (bundled.slope, bundled.offset)


@pytest.mark.slow
def test_corrections_in_a_store_are_labels(tmp_path):
    with Store(tmp_path / "chat.db") as store:
        Feed(store).load(unbraid.read(EXAMPLE))
        store.merge("help-channel", "6", "0")
        store.merge("help-channel", "1", "0")
    result = run("train", tmp_path / "chat.db", "--start-from", "bundled", "-o", tmp_path / "m")
    assert result.exit_code == 0, result.output
    threads = unbraid.split(EXAMPLE, unbraid.load_method(model=tmp_path / "m"))
    assert sum(not thread.system for thread in threads) == 1


@pytest.mark.slow
def test_a_seed_repeats_exactly_and_test_folders_are_never_read(tmp_path):
    corpus = tmp_path / "corpora" / "one"
    write_chat(corpus / "dev" / "a.jsonl", 60, "thread")
    for folder in ("train", "test"):
        (corpus / folder).mkdir()
    (corpus / "test" / "a.jsonl").write_text("{not even JSON")
    lines = [f"[10:{n // 2:02}] <user{n % 5}> user{n % 3}: word{n % 7}" for n in range(100)]
    (corpus / "train" / "a.raw.txt").write_text("\n".join(lines))
    (corpus / "train" / "a.annotation.txt").write_text(
        "".join(f"{n - 2} {n} -\n" for n in range(60, 100))
    )
    for name in ("first", "second"):
        result = run("train", corpus.parent, "--steps", 2, "-o", tmp_path / name)
        assert "60 messages" in result.stdout, result.output
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.slow
def test_new_words_carry_a_subject_into_another_language(tmp_path, monkeypatch):
    from unbraid.training.model import distil, encoder

    # Every word would take a quarter of an hour.
    spaced = "(bro|bre|pan|net|com|wat|aqu|хле|вод)[a-zа-я]*"
    monkeypatch.setattr(distil, "_SPACED", re.compile(spaced))
    monkeypatch.setattr(distil, "_UNSPACED", re.compile("水"))
    english = list(filter(re.compile(spaced).fullmatch, encoder.Encoder().vocabulary()))
    monkeypatch.setattr(encoder.Encoder, "vocabulary", lambda _: english)
    chat = write_chat(tmp_path / "chat.jsonl", 100, "thread")
    unbraid.train(chat, tmp_path / "m", steps=2, new_words=True)

    lexicon = ModelFile.load(tmp_path / "m").lexicon
    entries, _ = lexicon.look_up(tokenize(["water", "computer", "вода"]))
    vectors = lexicon.vectors[entries, :SUBJECT].astype(float)
    water, computer, russian = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert len(lexicon.keys) < 5000
    assert russian @ water > russian @ computer + 0.2


@pytest.mark.slow
def test_the_shipped_graph_scores_as_the_torch_network_does():
    import torch

    from unbraid.training.model.export import from_file

    messages = [m for m in unbraid.read(EXAMPLE.with_name("community.jsonl")) if not m.system]
    shipped = ModelFile.load()
    stretch = Stretch(messages, [None] * len(messages), 0, len(messages))
    transcript = transcribe(stretch, shipped.design.windows)
    inputs = make_inputs([transcript], shipped.design, shipped.lexicon)
    with torch.no_grad():
        expected = from_file(shipped).probabilities(*map(torch.from_numpy, inputs))
    np.testing.assert_allclose(run_network(shipped.network, inputs)[1], expected, atol=1e-4)


@pytest.mark.slow
def test_a_model_of_format_1_can_be_named_to_start_from(tmp_path):
    chat, old = write_chat(tmp_path / "chat.jsonl", 100, "thread"), DATA / "format-1.model"
    result = run("train", chat, "--start-from", old, "--steps", 2, "-o", tmp_path / "m")
    assert "starts from the bundled model" in result.stderr
    assert unbraid.split(chat, unbraid.load_method(model=tmp_path / "m"))


@pytest.mark.slow
def test_too_few_labels_are_refused_and_nothing_is_written(tmp_path):
    result = run("train", write_chat(tmp_path / "chat.jsonl", 5, "thread"), "-o", tmp_path / "m")
    assert result.exit_code == 1
    assert "only 5 messages are labelled" in result.stderr
    assert not (tmp_path / "m").exists()


@pytest.mark.slow
def test_a_store_with_only_done_marks_adapts_triage_and_keeps_the_splitter(tmp_path):
    from unbraid.triage.model.file import holds_a_model

    questions = [
        "how do I mount a usb disk?",
        "is the billing app up?",
        "anyone know a good dentist?",
        "why does my build fail on windows?",
        "can I export to PDF?",
        "who has the key to the hall?",
        "where is the config file?",
        "does it run on a raspberry pi?",
        "when is the next release?",
        "my wifi drops, any ideas?",
        "which port does the proxy use?",
        "how can I change my password?",
    ]
    rows = [
        {"id": n, "author": f"user{n}", "text": text, "time": 1.7e9 + 900_000 * n}
        for n, text in enumerate(questions)
    ]
    with Store(tmp_path / "chat.db") as store:
        Feed(store).load(unbraid.read([row | {"channel": "ops"} for row in rows]))
        threads = {message.thread for message in store.messages()}
        for thread in threads:
            store.mark_done("ops", thread)
    result = run("train", tmp_path / "chat.db", "--start-from", "bundled", "-o", tmp_path / "m")
    assert f"Triage learned from {len(threads)} decisions" in result.stdout, result.output
    assert holds_a_model(tmp_path / "m")
    assert ModelFile.load(tmp_path / "m").digest == ModelFile.load().digest
