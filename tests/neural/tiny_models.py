"""Models with random weights and ten tokens, small enough to enumerate."""

import json

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, PreTrainedTokenizerFast

SPECIAL = ["<pad>", "</s>", "<s>"]
BYTE_TOKENS = [*SPECIAL, "a", "b", "Ġ", "ab", "Ġa", "Ã", "©"]  # The last two are the halves of "é".
PIECES = [*SPECIAL, "a", "b", "▁", "ab", "▁a", ".", "▁b"]
CHAT = "{% for m in messages %}<s>{{ m.content }}</s>{% endfor %}{% if add_generation_prompt %}<s>{% endif %}"

_DECODER = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": 512}
_LLAMA = _DECODER | {"num_key_value_heads": 2, "intermediate_size": 48, "head_dim": 8}
_T5 = {"d_model": 32, "d_kv": 6, "d_ff": 48, "num_layers": 2, "num_heads": 4, "decoder_start_token_id": 0}
_BART = {"d_model": 32, "decoder_start_token_id": 1, "forced_eos_token_id": None, "scale_embedding": True} | {
    f"{side}_{name}": value
    for side in ("encoder", "decoder")
    for name, value in {"layers": 2, "attention_heads": 4, "ffn_dim": 48}.items()
}
CONFIGS = {
    "gpt2": ("gpt2", _DECODER | {"scale_attn_by_inverse_layer_idx": True}),
    "llama": ("llama", _LLAMA | {"attention_bias": True}),
    "t5": ("t5", _T5 | {"relative_attention_max_distance": 20, "relative_attention_num_buckets": 8}),
    "gated-t5": ("t5", _T5 | {"feed_forward_proj": "gated-gelu"}),
    "bart": ("bart", _BART),
    "mbart": ("mbart", _BART),
    "neox": ("gpt_neox", _DECODER | {"intermediate_size": 48}),
    "qwen3": ("qwen3", _LLAMA),
    "mistral": ("mistral", _LLAMA | {"sliding_window": 12}),
    # These cannot take the fast path: by what they are, or because the check catches them.
    "bloom": ("bloom", {"hidden_size": 32, "n_layer": 2, "n_head": 4}),
    "granite": ("granite", _LLAMA | {"logits_scaling": 2.0}),
    "blenderbot": ("blenderbot", _BART),
}
SLOW = ["bloom", "granite", "blenderbot"]
FAST = [name for name in CONFIGS if name not in SLOW]


def save(name, folder, tokenizer=None, **settings):
    """`name` is one of `CONFIGS`, or such a pair itself. `settings` go into generation_config.json."""
    kind, sizes = CONFIGS.get(name, name) if isinstance(name, str) else name
    tokenizer = tokenizer or ten_tokens(pieces=kind == "t5", chat=name == "llama")
    config = AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), pad_token_id=0, eos_token_id=1, bos_token_id=2, **sizes
    )
    torch.manual_seed(7)
    model = (AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM).from_config(config)
    with torch.no_grad():  # Large enough that a wrong position or a wrong ancestor shows.
        for key, parameter in model.named_parameters():
            parameter.normal_(1 if parameter.dim() == 1 and key.endswith("weight") else 0, 0.2)
    if name == "bart":
        model.generation_config.forced_bos_token_id = 2
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    amend(folder / "generation_config.json", **settings)
    return str(folder)


def amend(file, **fields):
    file.write_text(json.dumps(json.loads(file.read_text()) | fields))


def distinct(sequences, spell):
    """transformers lists each split of a text into tokens. We list only the best."""
    firsts = {}
    for tokens in sequences:
        text = spell(tokens)  # Parts of characters all read as U+FFFD, so their tokens tell those apart.
        parts = [token for token in tokens if "\ufffd" in text and "\ufffd" in spell([token])]
        firsts.setdefault((text, *parts), tokens)
    return [*firsts.values()]


def ten_tokens(pieces=False, chat=False):
    if pieces:
        tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in PIECES], unk_id=2))
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
        tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    else:
        tokenizer = Tokenizer(models.BPE({token: at for at, token in enumerate(BYTE_TOKENS)}, [("a", "b"), ("Ġ", "a")]))
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        pad_token="<pad>",
        eos_token="</s>",
        bos_token="<s>",
        chat_template=CHAT if chat else None,
    )
