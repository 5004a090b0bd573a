import json
import stat
from random import Random

import pytest

from helpers import rows, run
from unbraid.llm.local import LocalModel
from unbraid.training.examples import to_example
from unbraid.training.finetune import finetune
from unbraid.training.pairs import Pair
from unbraid.training.recipe import Recipe

pytestmark = pytest.mark.slow

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUICK = Recipe(batch_size=2, learning_rate=0.01, max_tokens=128)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "tuned"


@pytest.mark.parametrize("form", ["inst", "chat", "jsonl"])
def test_each_form_of_mix_lowers_the_held_out_loss(tiny, labelled, tmp_path, out, form):
    run("mix", labelled, "--to", form, "-o", tmp_path / "data.jsonl")
    result = finetune(tmp_path / "data.jsonl", tiny, out, QUICK, steps=12)
    assert result.loss_after < result.loss_before - 0.5


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_the_folder_loads_as_the_model_that_was_trained(make_model, labelled, out, architecture):
    first = finetune(labelled, make_model(architecture), out, QUICK, steps=8)
    second = finetune(labelled, out, out.with_name("again"), QUICK, steps=1)
    assert second.loss_before == pytest.approx(first.loss_after, abs=0.05)
    assert second.loss_before < first.loss_before - 0.3
    assert LocalModel(out.with_name("again")).network


def test_an_interrupted_run_ends_as_if_it_had_not_stopped(tiny, labelled, out):
    def interrupted(steps):
        yield from steps[:5]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        finetune(labelled, tiny, out, QUICK, steps=8, save_every=3, progress=interrupted)
    done = []
    resumed = finetune(
        labelled, tiny, out, QUICK, steps=8, progress=lambda steps: done.extend(steps) or steps
    )
    assert done == [3, 4, 5, 6, 7]
    assert resumed == finetune(labelled, tiny, out.with_name("straight"), QUICK, steps=8)
    weights = "adapter_model.safetensors"
    assert (out / weights).read_bytes() == (out.with_name("straight") / weights).read_bytes()


def test_the_folder_is_private_and_holds_no_pickle(tiny, labelled, out):
    finetune(labelled, tiny, out, QUICK, steps=1)
    assert stat.S_IMODE(out.stat().st_mode) == 0o700
    assert {file.suffix for file in out.iterdir()} == {".json", ".safetensors"}


def test_more_training_drops_the_threshold_and_the_cached_answers(tiny, labelled, out):
    finetune(labelled, tiny, out, QUICK, steps=1)
    identity = LocalModel(out).identity
    run("fit-threshold", labelled, "--local-llm", out)
    assert (out / "unbraid-thresholds.json").exists()
    finetune(labelled, tiny, out, QUICK, steps=2)
    assert not (out / "unbraid-thresholds.json").exists()
    assert LocalModel(out).identity != identity


def test_other_work_is_never_overwritten(tiny, labelled, out):
    finetune(labelled, tiny, out, steps=1)
    for folder, cause in ((out, "another --rank"), (tiny, "not an empty folder")):
        before = {file: file.read_bytes() for file in folder.iterdir()}
        result = run("finetune", labelled, "--local-llm", tiny, "-o", folder, "--rank", 2)
        assert result.exit_code == 1
        assert cause in result.stderr
        assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_bad_pair_is_named_by_its_line(tiny, tmp_path, out):
    data = tmp_path / "pairs.jsonl"
    data.write_text('\ufeff{"text": "<s>[INST] a [/INST] a</s>"}\r\n\r\n{"text": "<s>[INST] b')
    result = run("finetune", data, "--local-llm", tiny, "-o", out)
    assert result.exit_code == 1
    assert "pairs.jsonl, line 3: is not a pair" in result.stderr


def test_a_long_pair_is_cut_to_a_smaller_true_pair(tiny):
    model = LocalModel(tiny)
    lines = [f"{'ab'[number % 2]}: {number}" for number in range(400)]
    pair = Pair("\n".join(lines), "\n".join([*lines[::2], "", *lines[1::2]]))
    example = to_example(pair, model, 128, Random(0))
    mixed = model.tokenizer.decode(example.given)[len("[INST] ") : -len(" [/INST]")].split("\n")
    answer = model.tokenizer.decode(example.wanted[:-1]).strip().replace("\n\n", "\n").split("\n")
    assert len(example.given + example.wanted) <= 128
    assert len(mixed) > 2
    assert answer == sorted(mixed, key=lambda line: line[0])


def test_a_message_longer_than_the_context_is_cut(make_model, tmp_path, out):
    data = tmp_path / "pairs.jsonl"
    text = "word " * 5000
    data.write_text((json.dumps({"text": f"<s>[INST] {text} [/INST] {text}</s>"}) + "\n") * 2)
    assert finetune(data, make_model("gpt2", context=64), out).steps == 1


def test_mix_finetune_and_split_run_in_a_row_on_a_real_model(labelled, tmp_path, out):
    pairs, chat = tmp_path / "pairs.jsonl", tmp_path / "chat.log"
    chat.write_text(
        "[10:00] <marisol> my wifi drops after suspend\n"
        "[10:00] <tk421> how do I resize a partition?\n"
        "[10:01] <quillon> marisol: which wifi card is it?\n"
        "[10:01] <fennec> tk421: gparted can resize a partition\n"
    )
    assert run("mix", labelled, "--seed", 1, "-o", pairs).exit_code == 0
    small_run = ["--steps", 2, "--batch-size", 1, "--max-tokens", 96]
    assert run("finetune", pairs, "--local-llm", SMALL, "-o", out, *small_run).exit_code == 0
    placed = rows(run("split", chat, "--method", "perplexity", "--local-llm", out, "--to", "jsonl"))
    assert [row["thread"] for row in placed] == ["0", "1", "0", "1"]
