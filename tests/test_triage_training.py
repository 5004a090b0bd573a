import zipfile

import pytest

from helpers import CORPORA, ROOT, needs_shared
from unbraid import Message, Thread
from unbraid.methods.model.file import BUNDLED, ModelFile
from unbraid.triage import Settings, assess
from unbraid.triage.standing import RULES, rules

pytestmark = pytest.mark.slow

SERVICES = ["billing", "search", "mailer", "gateway", "importer", "scheduler", "exporter", "thumbs"]


def thread(*lines, **marks):
    messages = [
        Message(line.partition(": ")[2], line.partition(": ")[0], id=str(number))
        for number, line in enumerate(lines)
    ]
    for name, value in marks.items():
        setattr(messages[-1], name, value)
    return Thread("0", "ops", messages)


def ritual(service, **marks):
    """It reads like a question, but in this community it is a notice."""
    return thread(f"ana: any objections to zorbing the {service} today?", **marks)


def signal(service, **marks):
    """It reads like chat, but in this community it asks for a review."""
    return thread(f"bo: the {service} cake is baked", **marks)


def test_decisions_teach_a_communitys_habits_and_leave_no_words(tmp_path):
    from unbraid.training.triage.adapt import adapt

    ordinary = [thread(f"cy: why does the {name} return an error?") for name in SERVICES]
    decided = [ritual(name, closed=True) for name in SERVICES * 2]
    decided += [signal(name, reopened=True) for name in SERVICES * 2]
    adapted = adapt(decided + ordinary)
    assert (adapted.decisions, adapted.after) == (32, 1)
    assert adapted.before < 0.5

    path = tmp_path / "ours.model"
    path.write_bytes(adapted.model.to_bytes(beside=BUNDLED.read_bytes()))
    ours = Settings(model=str(path))
    unseen = [ritual("ledger"), signal("ledger"), thread("dee: how do I mount a usb disk?")]
    assert [assess(each).state for each in unseen] == ["unanswered", "chatter", "unanswered"]
    assert [assess(each, ours).state for each in unseen] == ["chatter", "unanswered", "unanswered"]
    assert assess(thread("dee: production is down, we are losing data"), ours).priority > 20
    assert rules(ours) != RULES
    assert ModelFile.load(path).network == ModelFile.load().network
    with zipfile.ZipFile(path) as archive:
        assert not any(b"zorbing" in archive.read(name) for name in archive.namelist())


def test_a_few_decisions_teach_nothing():
    from unbraid.training.triage.adapt import adapt

    assert adapt([ritual(name, closed=True) for name in SERVICES]) is None


@needs_shared
def test_numpy_and_torch_read_the_dev_moments_alike():
    import numpy as np

    from unbraid.training.triage import labels
    from unbraid.training.triage.examples import Encoder, turns_of
    from unbraid.training.triage.fit import label
    from unbraid.training.triage.network import Network
    from unbraid.triage.model import file, network

    chats = [each.conversation() for each in labels.moments(ROOT / "data/moments/dev.tsv", CORPORA)]
    model, texts = file.load(), [said.text for chat in chats for said in chat]
    lengths, memories = list(map(len, chats)), [""] * len(chats)
    shipped = network.probabilities(model, texts, turns_of(chats), lengths, memories)
    trained = label([Network.from_model(model)], Encoder(model.lexicon).examples(chats))
    assert len(texts) > 1000
    assert np.abs(shipped - np.concatenate([each.targets for each in trained])).max() < 0.1
