"""Tiny language models with random weights: real architectures that load in an instant."""

import pytest

CONTROL_TOKENS = ["<|im_start|>", "<|im_end|>"]
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
LAYERS = {"hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.3}
ATTENTION = {**LAYERS, "intermediate_size": 64, "num_attention_heads": 4, "num_key_value_heads": 2}
ARCHITECTURES = {
    "llama": ATTENTION,
    "mistral": {**ATTENTION, "sliding_window": 24},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "initializer_range": 0.3},
    "mamba": {**LAYERS, "state_size": 4},
}


@pytest.fixture(autouse=True)
def keep_out_of_the_users_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def make_model(tmp_path):
    def make(architecture="llama", context=2048, template=TEMPLATE):
        import tokenizers
        import torch
        import transformers

        alphabet = [*sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()), *CONTROL_TOKENS]
        bytewise = tokenizers.Tokenizer(
            tokenizers.models.BPE({token: n for n, token in enumerate(alphabet)}, [])
        )
        bytewise.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        bytewise.decoder = tokenizers.decoders.ByteLevel()
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_object=bytewise, bos_token=CONTROL_TOKENS[0], eos_token=CONTROL_TOKENS[1]
        )
        tokenizer.chat_template = template
        settings = transformers.AutoConfig.for_model(
            architecture,
            vocab_size=len(alphabet),
            max_position_embeddings=context,
            bos_token_id=tokenizer.bos_token_id,
            eos_token_id=tokenizer.eos_token_id,
            **ARCHITECTURES[architecture],
        )
        folder = tmp_path / f"{architecture}-{context}"
        torch.manual_seed(0)
        transformers.AutoModelForCausalLM.from_config(settings).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return make


@pytest.fixture
def tiny(make_model):
    return make_model()


@pytest.fixture
def labelled(tmp_path):
    """Twelve conversations of one to six messages, each on a day of its own."""
    import json

    path = tmp_path / "labelled.jsonl"
    rows = [
        {
            "id": f"t{thread}-{turn}",
            "time": f"2026-03-{thread + 1:02}T09:{turn:02}:00",
            "author": f"user{(thread + turn % 2) % 5}",
            "text": f"topic {thread} turn {turn}",
            "thread": f"t{thread}",
        }
        for thread in range(12)
        for turn in range(thread % 6 + 1)
    ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
