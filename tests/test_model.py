"""The bundled model and its file: stored outputs, old formats, granularity and identity."""

import json
import zipfile
from operator import eq

import pytest

import unbraid
from helpers import ROOT
from unbraid import Message, UnbraidError
from unbraid.chat import Person
from unbraid.methods.model import Model, fit_granularity
from unbraid.methods.model.file import BUNDLED

DATA = ROOT / "tests" / "data"
EVERYDAY = ROOT / "data" / "everyday" / "dev"
CHAT = DATA / "reference-chat.jsonl"


def places(method):
    return [[m.parent, m.confidence] for m in unbraid.stream(CHAT, method)]


def with_settings(path, change):
    """A copy of the bundled model, whose settings `change` has altered in place."""
    with zipfile.ZipFile(BUNDLED) as bundled, zipfile.ZipFile(path, "w") as copy:
        for name in bundled.namelist():
            content = bundled.read(name)
            if name == "model.json":
                change(settings := json.loads(content))
                content = json.dumps(settings)
            copy.writestr(name, content)
    return path


def agrees(placed, name):
    """Another CPU may round a confidence the other way, or turn a toss-up."""
    stored = json.loads((DATA / "reference-places.json").read_text())[name]
    return all(
        abs(confidence - stored_confidence) < 0.015
        and (parent == stored_parent or confidence < 0.5)
        for (parent, confidence), (stored_parent, stored_confidence) in zip(
            placed, stored, strict=True
        )
    )


def test_the_bundled_model_gives_its_stored_outputs():
    assert agrees(places(Model()), "bundled")


def test_a_model_of_format_1_gives_what_its_release_gave():
    assert agrees(places(Model(DATA / "format-1.model")), "format-1")


@pytest.mark.parametrize("kind", ["message_features", "pair_features"])
def test_the_stored_outputs_notice_two_features_swapped(tmp_path, kind):
    def swap(settings):
        names = settings[kind]
        names[20], names[21] = names[21], names[20]

    assert not agrees(places(Model(with_settings(tmp_path / "m", swap))), "bundled")


def test_the_file_sets_how_far_the_model_looks(tmp_path):
    model = Model(with_settings(tmp_path / "m", lambda s: s["windows"].update(foresight=10)))
    assert (model.history, model.look_ahead) == (Model().history, Model().look_ahead - 22)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda settings: settings["pair_features"].append("moon"), 'feature "moon"'),
        (lambda settings: settings["windows"].update(memory=10**9), "out of range"),
    ],
)
def test_a_model_that_asks_for_the_impossible_is_refused(tmp_path, change, cause):
    with pytest.raises(UnbraidError, match=cause):
        Model(with_settings(tmp_path / "m", change))


def test_everyday_chat_is_split_far_better_than_at_silences_and_with_honest_confidence():
    report = unbraid.evaluate(EVERYDAY)
    assert report.scores.one_to_one > report.baseline.one_to_one + 0.12
    assert report.scores.calibration_error < 0.05


def test_granularity_gives_more_or_fewer_conversations():
    methods = (unbraid.load_method("model", granularity=value) for value in (-3, 0, 3))
    fewer, usual, more = (len(unbraid.split(CHAT, method)) for method in methods)
    assert fewer < usual < more


@pytest.mark.parametrize("value", [11, -11, float("nan")])
def test_a_granularity_out_of_range_is_refused(value):
    with pytest.raises(UnbraidError, match="from -10 to 10"):
        unbraid.load_method("model", granularity=value)


def test_corrections_move_the_granularity_their_way():
    def corrected_to(granularity):
        messages = list(unbraid.stream(CHAT, Model(granularity=granularity)))
        for message in messages:
            message.label = message.thread
        return fit_granularity(Model(granularity=5), [messages])

    assert corrected_to(-3) < -1 < corrected_to(0) < 1 < corrected_to(3)
    assert fit_granularity(Model(), [list(unbraid.read(CHAT)), []]) == 0


def test_identity_follows_the_weights_and_the_settings(tmp_path):
    usual = Model().identity
    assert usual.startswith("bundled:")
    assert Model(with_settings(tmp_path / "copy", len), workers=2).identity == usual
    others = [
        Model(granularity=1).identity,
        Model(DATA / "format-1.model").identity,
        Model(with_settings(tmp_path / "m", lambda settings: settings.update(slope=3))).identity,
    ]
    assert len(set(others)) == 3
    assert not any(other.startswith("bundled:") for other in others)


def test_two_people_with_one_name_are_two_people():
    said = list(unbraid.read(CHAT))

    def parents(author_of):
        messages = [Message(m.text, time=m.time, **author_of(m.author)) for m in said]
        return [message.parent for message in unbraid.stream(messages)]

    def agreement(author_of):
        return sum(map(eq, parents(author_of), parents(lambda name: {"author": f"Sam {name}"})))

    with_ids = agreement(lambda name: {"author": "Sam", "person": Person(name)})
    assert with_ids > 0.85 * len(said) > agreement(lambda name: {"author": "Sam"})
