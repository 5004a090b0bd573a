import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import CORPORA, needs_shared, run
from unbraid.evaluation.metrics import Agreement, bootstrap, calibration_error
from unbraid.evaluation.run import evaluate
from unbraid.methods.base import Method
from unbraid.methods.silence import Silence

LOG = """\
[10:00] <ana> why does my wifi drop after suspend?
[10:00] <bo> how do I mount a usb disk in docker?
=== dee [~dee@host] has joined #help
[10:01] <chen> ana: which wifi card is it?
[10:01] <eli> bo: use --device
[10:02] <ana> chen: an intel one
"""
LINKS = "0 0 -\n1 1 -\n2 2 -\n0 3 -\n1 4 -\n3 5 -\n"


@pytest.fixture
def corpus(tmp_path):
    folder = tmp_path / "corpus"
    folder.mkdir()
    (folder / "day.raw.txt").write_text(LOG)
    (folder / "day.annotation.txt").write_text(LINKS)
    return folder


def scores(*arguments):
    result = run("eval", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.slow
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=30))
def test_metrics_agree_with_scikit_learn_and_scipy(pairs):
    from scipy.optimize import linear_sum_assignment
    from sklearn import metrics

    true, predicted = zip(*pairs, strict=True)
    ours = Agreement(true, predicted)
    assert ours.nmi() == pytest.approx(
        metrics.normalized_mutual_info_score(true, predicted), abs=1e-9
    )
    assert ours.ari() == pytest.approx(metrics.adjusted_rand_score(true, predicted), abs=1e-9)
    table = metrics.cluster.contingency_matrix(true, predicted)
    best = table[linear_sum_assignment(table, maximize=True)].sum()
    assert ours.one_to_one() == pytest.approx(best / len(pairs))


@pytest.mark.parametrize("seed", range(5))
def test_the_matching_agrees_with_scipy_on_large_tangled_tables(seed):
    from scipy.optimize import linear_sum_assignment
    from sklearn.metrics.cluster import contingency_matrix

    rng = random.Random(seed)
    true = [rng.randrange(200) for _ in range(3000)]
    predicted = [round(rng.gauss(label * rng.choice([0.5, 1]), 2)) for label in true]
    table = contingency_matrix(true, predicted)
    best = table[linear_sum_assignment(table, maximize=True)].sum()
    assert Agreement(true, predicted).one_to_one() == best / 3000


def test_calibration_error_is_the_mean_gap_over_ten_equal_bins():
    assert calibration_error([0.5] * 20, [True, False] * 10) == 0
    assert calibration_error([0.9] * 20, [True, False] * 10) == pytest.approx(0.4)


def test_predictions_are_scored_as_worked_out_by_hand(corpus, tmp_path):
    guess = tmp_path / "guess.txt"
    guess.write_text(LINKS.replace("3 5", "5 5"))
    result = scores(corpus, "--predictions", guess)
    assert result["one_to_one"] == result["link_f"] == pytest.approx(5 / 6)
    assert result["conversation_f"] == 0.5
    assert result["shen_f"] == pytest.approx((3 * 0.8 + 2 + 1) / 6)


def test_the_output_of_split_scores_the_same_as_the_method(corpus, tmp_path):
    run("split", corpus / "day.raw.txt", "--to", "jsonl", "-o", tmp_path / "out.jsonl")
    direct = scores(corpus / "day.raw.txt")
    assert direct == scores(corpus, "--predictions", tmp_path / "out.jsonl")
    assert direct["one_to_one"] == 1 > direct["baseline"]["one_to_one"]


def test_a_missing_prediction_is_an_error(corpus, tmp_path):
    guess = write_rows(tmp_path / "guess.jsonl", [{"id": "0", "thread": "0"}])
    result = run("eval", corpus, "--predictions", guess)
    assert result.exit_code == 1
    assert "no prediction for 5 labelled messages" in result.stderr


def test_a_method_sees_no_label_and_only_linked_messages_are_scored(tmp_path):
    class Spy(Method):
        def place(self, stretch):
            assert not any(stretch.anchors)
            assert not any(m.label or m.reply_to or m.topic for m in stretch.messages)
            for index in stretch.undecided():
                stretch.link(index, None)

    rows = [{"id": n, "text": "x", "reply_to": to} for n, to in enumerate([None, None, 0, 2])]
    report = evaluate(write_rows(tmp_path / "chat.jsonl", rows), Spy())
    assert (report.partial, report.messages) == (True, 3)
    assert (report.scores.parent_found, report.scores.with_parent) == (0, 0)


def replies_in_pairs(path):
    """Every other message replies to the one before, and one reply has a reply of its own."""
    rows = [
        {
            "id": n,
            "author": "ab"[n % 2],
            "text": "x",
            "reply_to": n - 1 if n % 2 or n == 2 else None,
        }
        for n in range(198)
    ]
    return write_rows(path, rows)


def test_reply_links_are_not_taken_for_whole_conversations(tmp_path):
    result = scores(replies_in_pairs(tmp_path / "chat.jsonl"))
    unsupported = "nmi", "ari", "one_to_one", "conversation_f", "link_f", "calibration_error"
    assert [result[name] for name in unsupported] == [None] * 6
    assert 0 <= result["parent_found"] <= result["with_parent"]
    assert result["baseline"]["parent_found"] == 1
    assert "--protocol links" in run("eval", tmp_path / "chat.jsonl").stdout


def test_the_links_protocol_gives_four_fifths_and_scores_the_rest(tmp_path):
    given = []

    class Starter(Method):
        def place(self, stretch):
            given.extend(filter(None, stretch.anchors))
            for index in stretch.undecided():
                stretch.link(index, None)

    report = evaluate(replies_in_pairs(tmp_path / "chat.jsonl"), Starter(), protocol="links")
    assert (len(given), report.scores.parent_found) == (80, 0)


def test_the_links_protocol_needs_links(corpus):
    assert "this chat has none" in run("eval", corpus, "--protocol", "links").stderr


def test_each_log_gets_its_own_score_and_the_interval_spans_them(tmp_path):
    for name, size in ("alone", 1), ("pairs", 2):
        rows = [{"text": "x", "thread": n // size} for n in range(100)]
        write_rows(tmp_path / f"{name}.jsonl", rows)
    report = evaluate(tmp_path, Silence(-1)).to_dict()
    assert [log["one_to_one"] for log in report["by_log"]] == [1, 0.5]
    low, high = report["intervals"]["one_to_one"]
    assert 0.5 < low < report["one_to_one"] == 0.75 < high < 1
    assert "pairs" in run("eval", tmp_path, "--by-log").stdout


def test_a_bootstrap_interval_is_near_the_normal_one():
    assert bootstrap([0, 1] * 200, [1] * 400) == pytest.approx((0.451, 0.549), abs=0.008)


def test_a_sample_scores_whole_chunks_that_its_seed_chooses(tmp_path):
    rows = [{"text": "x", "thread": f"{n // 50} {n // (1 + n // 50)}"} for n in range(500)]
    path = write_rows(tmp_path / "chat.jsonl", rows)
    reports = [evaluate(path, Silence(-1), sample=2, seed=seed) for seed in (0, 0, 1)]
    assert reports[0].messages == 100
    assert reports[0] == reports[1] != reports[2]
    assert "from 1 to 10" in run("eval", path, "--sample", 11).stderr


def test_the_chunk_protocol_shows_a_method_fifty_messages_at_a_time(tmp_path):
    sizes = []

    class Counter(Method):
        def place(self, stretch):
            sizes.append(len(stretch.messages))
            for index in stretch.undecided():
                stretch.link(index, None)

    path = write_rows(tmp_path / "chat.jsonl", [{"text": "x", "thread": n} for n in range(120)])
    assert evaluate(path, Counter(), protocol="chunks").scores.nmi == pytest.approx(1)
    assert sizes == [50, 50, 20]


def test_chat_without_labels_is_refused(tmp_path):
    result = run("eval", write_rows(tmp_path / "chat.jsonl", [{"text": "hi"}]))
    assert result.exit_code == 1
    assert "chat.jsonl: no labels" in result.stderr


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize(
    ("together", "expected"),
    [
        (False, (0.6223, 0, 0.3186, 0.6729, 0.1922)),
        (True, (0.2640, 0.0956, 0.4626, 0.6607, 0.2756)),
    ],
)
def test_trivial_predictions_get_the_reference_scores(tmp_path, together, expected):
    folder = CORPORA / "ubuntu" / "test"
    rows = [
        {"channel": log.name, "id": n, "thread": -1 if together and line[:3] != b"===" else n}
        for log in folder.glob("*.raw.txt")
        for n, line in enumerate(log.read_bytes().split(b"\n"))
    ]
    result = scores(folder, "--predictions", write_rows(tmp_path / "guess.jsonl", rows))
    names = ("nmi", "ari", "shen_f", "vi", "one_to_one")
    assert [result[name] for name in names] == pytest.approx(expected, abs=0.00006)


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["ubuntu", "irc-other", "gitter", "zulip", "zulip-wasm", "slack-ja", "discord-threads"]
)
def test_the_bundled_model_beats_the_baseline_and_is_calibrated(name):
    result = scores(CORPORA / name / "dev")
    assert result["one_to_one"] > result["baseline"]["one_to_one"]
    assert result["calibration_error"] < 0.05
