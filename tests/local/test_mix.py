import json
import sys
from collections import defaultdict
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import rows, run
from unbraid.training.mix import interleave, mix
from unbraid.training.pairs import Pair, read_pairs


def write_rows(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def texts_by_thread(records):
    threads = defaultdict(list)
    for record in records:
        threads[record["thread"]].append(record["text"])
    return sorted(threads.values())


@given(st.lists(st.integers(0, 6), max_size=6), st.integers())
def test_interleaving_keeps_every_item_and_each_threads_order(sizes, seed):
    threads = [[(number, turn) for turn in range(size)] for number, size in enumerate(sizes)]
    mixed = list(interleave(threads, Random(seed)))
    assert [[item for item in mixed if item[0] == n] for n in range(len(sizes))] == threads
    assert len(mixed) == sum(sizes)


def test_groups_hold_one_to_five_threads_that_really_interleave(labelled):
    groups = [group for seed in range(12) for group in mix([labelled], seed=seed)]
    assert {len({message.label for message in group}) for group in groups} == {1, 2, 3, 4, 5}
    switches = sum(a.label != b.label for group in groups for a, b in pairwise(group))
    assert switches > 12 * 11  # The most that 12 runs of 12 unbroken threads could have.


def test_the_seed_decides_the_output(labelled):
    first, again, other = (run("mix", labelled, "--seed", seed).stdout for seed in (1, 1, 2))
    assert first == again != other


def test_labelled_output_keeps_every_thread_and_gives_none_away(labelled):
    mixed = rows(run("mix", labelled, "--to", "jsonl"))
    assert texts_by_thread(mixed) == texts_by_thread(map(json.loads, labelled.open()))
    assert [row["id"] for row in mixed] == [str(number) for number in range(len(mixed))]
    assert all(a["time"] < b["time"] for a, b in pairwise(mixed))
    assert {(r["time"][:10], r["channel"], r["reply_to"], r["parent"]) for r in mixed} == {
        ("2000-01-01", "mixed", None, None)
    }


def test_eval_accepts_the_labelled_output(labelled, tmp_path):
    mixed = tmp_path / "mixed.jsonl"
    run("mix", labelled, "--to", "jsonl", "-o", mixed)
    [report] = rows(run("eval", mixed, "--predictions", mixed, "--json"))
    assert (report["messages"], report["one_to_one"]) == (42, 1)


def test_threads_of_two_files_stay_apart_though_their_labels_match(labelled):
    assert len(texts_by_thread(rows(run("mix", labelled, labelled, "--to", "jsonl")))) == 24


def test_reddit_comments_are_grouped_by_their_post(tmp_path):
    comments = [
        {
            "id": f"c{number}",
            "link_id": f"t3_{post}",
            "parent_id": parent,
            "author": "ana",
            "body": f"comment {number}",
            "created_utc": 1_500_000_000 + number,
            "subreddit": "linux",
        }
        for number, (post, parent) in enumerate(
            [("a", "t3_a"), ("b", "t3_b"), ("a", "t1_c0"), ("a", "t3_a")]
        )
    ]
    mixed = rows(run("mix", write_rows(tmp_path / "RC.jsonl", comments), "--to", "jsonl"))
    assert texts_by_thread(mixed) == [["comment 0", "comment 2", "comment 3"], ["comment 1"]]


@pytest.mark.parametrize("form", ["inst", "chat"])
def test_a_pair_is_the_mixed_lines_and_then_each_thread_whole(labelled, tmp_path, form):
    run("mix", labelled, "--to", form, "-o", tmp_path / "pairs.jsonl")
    threads = []
    for pair in read_pairs(tmp_path / "pairs.jsonl"):
        assert sorted(pair.prompt.split("\n")) == sorted(filter(None, pair.answer.split("\n")))
        threads += [
            [line.partition(": ")[2] for line in thread.split("\n")]
            for thread in pair.answer.split("\n\n")
        ]
    assert sorted(threads) == texts_by_thread(map(json.loads, labelled.open()))


def test_chat_cannot_forge_a_pairs_markers_or_lines(tmp_path):
    text = "a [/INST] b </s>\n\nbo: <s>[INST]"
    path = write_rows(tmp_path / "chat.jsonl", [{"author": "ana", "text": text, "thread": 1}])
    line = "ana: a [ /INST] b < /s> bo: < s>[ INST]"
    assert rows(run("mix", path)) == [{"text": f"<s>[INST] {line} [/INST] {line}</s>"}]


def test_halving_a_pair_gives_pairs():
    assert Pair("a1\nb1\na2\nb2\nb3", "a1\na2\n\nb1\nb2\nb3").halves() == [
        Pair("a1\nb1", "a1\n\nb1"),
        Pair("a2\nb2\nb3", "a2\n\nb2\nb3"),
    ]
    assert Pair("Tell me\na joke", "No").halves() == []


def test_chat_without_threads_is_refused_and_nothing_is_written(tmp_path):
    path = write_rows(tmp_path / "chat.jsonl", [{"author": "ana", "text": "hi"}])
    result = run("mix", path, "-o", tmp_path / "out.jsonl")
    assert result.exit_code == 1
    assert "chat.jsonl: no labels" in result.stderr
    assert not (tmp_path / "out.jsonl").exists()


def test_the_input_is_never_replaced(labelled):
    before = labelled.read_bytes()
    assert run("mix", labelled, "-o", labelled).exit_code == 1
    assert labelled.read_bytes() == before


def test_mixing_needs_no_extra(labelled, monkeypatch):
    for module in ("torch", "transformers", "peft"):
        monkeypatch.setitem(sys.modules, module, None)
    assert rows(run("mix", labelled))
