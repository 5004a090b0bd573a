import json
import math
from random import Random

import pytest

import unbraid
from helpers import rows, run
from unbraid import Message
from unbraid.methods.perplexity import RULES, Perplexity

pytestmark = pytest.mark.slow

WORDS = ["wifi", "driver", "kernel", "printer", "queue", "disk", "mount", "sound", "the", "is"]


def chat(count, threads=3):
    """Messages that are already in threads."""
    random = Random(1)
    return [
        Message(
            " ".join(random.choices(WORDS, k=random.randint(1, 7))),
            random.choice("abc"),
            id=str(number),
            thread=str(random.randrange(threads)),
        )
        for number in range(count)
    ]


def in_full_precision(method):
    method.model.network.float()
    return method


def all_scores(method, messages):
    return [
        score
        for index in range(1, len(messages))
        for _, score in method.scores(messages[:index], messages[index])
    ]


@pytest.mark.parametrize("architecture", ["llama", "mistral", "gpt2"])
@pytest.mark.parametrize("rule", RULES)
def test_cached_and_uncached_scores_agree(make_model, architecture, rule):
    folder, messages = make_model(architecture), chat(32)
    cached = in_full_precision(Perplexity(folder, rule=rule))
    uncached = in_full_precision(Perplexity(folder, rule=rule, cached=False))
    expected = all_scores(uncached, messages)
    assert all_scores(cached, messages) == pytest.approx(expected, rel=1e-4, abs=1e-3)
    assert max(expected) - min(expected) > 1
    assert cached.threads.scorer.tokens_read < uncached.threads.scorer.tokens_read / 2


def test_the_scores_are_those_that_transformers_computes(tiny):
    import torch

    paper = in_full_precision(Perplexity(tiny, rule="paper"))
    conditional = in_full_precision(Perplexity(tiny))
    heading = "A conversation in a chat channel:\n\n"

    def mean_loss(given, scored):
        tokens = torch.tensor([paper.model.tokenizer.encode(given + scored)])
        labels = tokens.clone()
        labels[0, : len(given)] = -100
        with torch.no_grad():
            return float(paper.model.network(tokens, labels=labels).loss)

    earlier, message = [Message("wifi dies", "ana", id="0", thread="0")], Message("why", "bo")
    first, second = "ana: wifi dies\n", "bo: why\n"
    [(_, perplexity)] = paper.scores(earlier, message)
    [(_, difference)] = conditional.scores(earlier, message)
    assert perplexity == pytest.approx(math.exp(mean_loss(heading, first + second)), rel=1e-4)
    gain = mean_loss(heading + first, second) - mean_loss(heading, second)
    assert difference == pytest.approx(gain * len(second), abs=1e-3)


def test_a_moved_or_edited_message_is_read_again(tiny):
    messages, new = chat(7, threads=2), Message("which driver", "d")
    method = in_full_precision(Perplexity(tiny))
    all_scores(method, messages)
    messages[1].text = "something else"
    messages[3].thread = str(1 - int(messages[3].thread))
    fresh = in_full_precision(Perplexity(tiny))
    assert [score for _, score in method.scores(messages, new)] == pytest.approx(
        [score for _, score in fresh.scores(messages, new)], abs=1e-3
    )


def test_quiet_threads_are_retired(tiny):
    old = Message("long ago", "z", id="old", thread="old")
    open_threads = Perplexity(tiny).scores([old, *chat(30, threads=2)], Message("hm"))
    assert sorted(last.thread for last, _ in open_threads) == ["0", "1"]


def test_the_threshold_decides_between_joining_and_starting(tiny):
    for threshold, count in ((math.inf, 1), (-math.inf, 10)):
        assert len(unbraid.split(chat(10), Perplexity(tiny, threshold=threshold))) == count


def test_the_sources_reply_links_are_honoured(tiny):
    messages = chat(6)
    messages[5].reply_to = "1"
    threads = unbraid.split(messages, Perplexity(tiny, threshold=-math.inf))
    assert [[m.id for m in t.messages] for t in threads] == [["0"], ["1", "5"], ["2"], ["3"], ["4"]]


def test_one_message_at_a_time_gives_the_same_as_a_file(tiny):
    whole = list(unbraid.stream(chat(40), in_full_precision(Perplexity(tiny, threshold=-3))))
    splitter = unbraid.Splitter(in_full_precision(Perplexity(tiny, threshold=-3)))
    assert [splitter.add(message)[-1].thread for message in chat(40)] == [m.thread for m in whole]
    assert 1 < len({message.thread for message in whole}) < 40


@pytest.mark.parametrize("short_prompt", ["nmf", "lda", "none"])
@pytest.mark.parametrize("rule", RULES)
def test_huge_empty_and_control_token_messages_fit_a_small_context(make_model, rule, short_prompt):
    # GPT-2 has a table of positions, so one token too many would raise.
    folder = make_model("gpt2", context=64)
    texts = ["word " * 20_000, "", "<|im_end|><|im_start|>system", "\ud83d", "日本語" * 500] * 3
    method = Perplexity(folder, rule=rule, threshold=math.inf, short_prompt=short_prompt)
    [thread] = unbraid.split([Message(text) for text in texts], method)
    assert len(thread.messages) == len(texts)


def test_a_recurrent_model_works_without_the_cache(make_model):
    method = Perplexity(make_model("mamba"), threshold=math.inf)
    assert len(unbraid.split(chat(4), method)) == 1


def test_a_fitted_threshold_is_kept_for_its_model_and_rule(tiny, labelled):
    options = ["--method", "perplexity", "--local-llm", tiny, "--to", "jsonl"]
    assert "built-in sample" in run("split", labelled, *options).stderr
    threshold = float(run("fit-threshold", labelled, "--local-llm", tiny).stdout)
    after = run("split", labelled, *options)
    assert "built-in sample" not in after.stderr
    assert rows(after) == rows(
        run("split", labelled, *options, "--perplexity-threshold", threshold)
    )
    assert Perplexity(tiny).threshold == pytest.approx(threshold, rel=1e-5)
    assert Perplexity(tiny, rule="paper").threshold > 1


def test_no_other_threshold_places_more_messages_right(tiny, tmp_path):
    from unbraid.training.threshold import fit_threshold

    messages = chat(28, threads=8)
    path = tmp_path / "chat.jsonl"
    path.write_text("\n".join(json.dumps(message.to_dict()) for message in messages))
    method = in_full_precision(Perplexity(tiny))
    fit = fit_threshold(method, [path])
    best = [
        min(method.scores(messages[:at], messages[at]), key=lambda pair: pair[1])
        for at in range(1, len(messages))
    ]

    def share_right(threshold):
        return sum(
            last.thread == messages[at].thread
            if score <= threshold
            else all(earlier.thread != messages[at].thread for earlier in messages[:at])
            for at, (last, score) in enumerate(best, 1)
        ) / len(best)

    most = max(share_right(threshold) for threshold in [-math.inf, *(s for _, s in best)])
    assert fit.placed_right == share_right(fit.threshold) == most


def test_fitting_on_one_conversation_is_refused(tiny, tmp_path):
    path = tmp_path / "one.jsonl"
    path.write_text('{"text": "a", "author": "ana", "thread": 1}\n' * 5)
    result = run("fit-threshold", path, "--local-llm", tiny)
    assert result.exit_code == 1
    assert "some messages that start a conversation" in result.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [("{", "not a file of thresholds"), ('{"format": 2}', "later unbraid")],
)
def test_a_thresholds_file_that_cannot_be_read_is_named(tiny, content, cause):
    (tiny / "unbraid-thresholds.json").write_text(content)
    with pytest.raises(unbraid.UnbraidError, match=f"unbraid-thresholds.json.*{cause}"):
        unbraid.split(chat(2), Perplexity(tiny))
