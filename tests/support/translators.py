"""Folders of the translation families: random weights, with their real tokenizers and settings of the real shape."""

import io
import json

import sentencepiece
import torch
import transformers
from transformers import AutoConfig, AutoModelForSeq2SeqLM, GenerationConfig

ENGLISH = "the old ferry leaves the harbour at noon and a boy runs after it with a bag, but the bus was about to go."
FRENCH = "le vieux bac quitte le port à midi et un garçon court après lui avec un sac, mais le bus allait partir."


def bart_sizes(width=32, layers=2, heads=4, inner=48):
    sizes = {"layers": layers, "attention_heads": heads, "ffn_dim": inner}
    both = {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in sizes.items()}
    return both | {"d_model": width, "scale_embedding": True, "max_position_embeddings": 512}


def pieces(text, file, size=48):
    """Trains SentencePiece, and returns the pieces."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([text] * 3), model_writer=model, vocab_size=size, model_type="bpe", minloglevel=2
    )
    file.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [processor.id_to_piece(number) for number in range(3, len(processor))]


def vocabulary(file, names):
    file.write_text(json.dumps({name: number for number, name in enumerate(dict.fromkeys(names))}))
    return str(file)


def marian(folder, codes=(), separate=False, size=0, sizes=None):
    source, target = pieces(ENGLISH, folder / "source.spm"), pieces(FRENCH, folder / "target.spm", 56)
    names = list(dict.fromkeys(["</s>", "<unk>", *codes, *source, *([] if separate else target)]))
    names += [f"▁x{number}" for number in range(size - len(names) - 1)]
    names.insert(2 if separate else len(names), "<pad>")
    targets = ["</s>", "<unk>", "<pad>", *target] if separate else names
    tokenizer = transformers.MarianTokenizer(
        str(folder / "source.spm"),
        str(folder / "target.spm"),
        vocabulary(folder / "vocab.json", names),
        vocabulary(folder / "target_vocab.json", targets) if separate else None,
        separate_vocabs=separate,
    )
    pad = names.index("<pad>")
    ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0, "bos_token_id": 0}
    config = (sizes or bart_sizes()) | {"activation_function": "swish", "decoder_vocab_size": len(targets)}
    config |= {"share_encoder_decoder_embeddings": not separate}
    settings = {"bad_words_ids": [[pad]], "forced_eos_token_id": 0, "max_length": 512, "num_beams": 4}
    return "marian", tokenizer, config, ids, settings | {"renormalize_logits": True}


_FAIRSEQ = ["<s>", "<pad>", "</s>", "<unk>"]
_FAIRSEQ_IDS = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2}


def _both(folder):
    return pieces(f"{ENGLISH} {FRENCH}", folder / "both.spm", 64)


def _unigrams(names):
    return [(name, -1.0 * (name[0] != "<")) for name in names]


def m2m100(folder):
    file = vocabulary(folder / "vocab.json", [*_FAIRSEQ, *_both(folder)])
    tokenizer = transformers.M2M100Tokenizer(file, str(folder / "both.spm"))
    tokenizer.add_special_tokens({"extra_special_tokens": list(tokenizer.lang_token_to_id)})
    config = bart_sizes() | {"vocab_size": tokenizer.get_lang_id("zu") + 9}
    return "m2m_100", tokenizer, config, _FAIRSEQ_IDS, {"early_stopping": True, "max_length": 200, "num_beams": 5}


def nllb(folder):
    names = [*_FAIRSEQ, *_both(folder)]
    merges = [(name[:at], name[at:]) for name in names for at in range(len(name)) if {name[:at], name[at:]} <= {*names}]
    tokenizer = transformers.NllbTokenizer({name: number for number, name in enumerate(names)}, merges)
    return "m2m_100", tokenizer, bart_sizes(), _FAIRSEQ_IDS, {"max_length": 200}


def mbart50(folder):
    codes = transformers.models.mbart50.tokenization_mbart50.FAIRSEQ_LANGUAGE_CODES
    tokenizer = transformers.MBart50Tokenizer(_unigrams([*_FAIRSEQ, *_both(folder), *codes, "<mask>"]))
    settings = {"early_stopping": True, "forced_eos_token_id": 2, "max_length": 200, "num_beams": 5}
    return "mbart", tokenizer, bart_sizes() | {"activation_function": "relu"}, _FAIRSEQ_IDS, settings


def mbart25(folder):
    codes = transformers.models.mbart.tokenization_mbart.FAIRSEQ_LANGUAGE_CODES
    tokenizer = transformers.MBartTokenizer(_unigrams([*_FAIRSEQ, *_both(folder), *codes, "<mask>"]))
    ids = _FAIRSEQ_IDS | {"decoder_start_token_id": tokenizer.convert_tokens_to_ids("ro_RO")}
    return "mbart", tokenizer, bart_sizes(), ids, {"forced_eos_token_id": 2, "max_length": 512, "num_beams": 5}


_T5_IDS = {"pad_token_id": 0, "eos_token_id": 1, "decoder_start_token_id": 0}
_T5_SIZES = {"d_model": 32, "d_kv": 6, "d_ff": 48, "num_heads": 4, "feed_forward_proj": "gated-gelu"}


def pegasus(folder):
    names = ["<pad>", "</s>", "<mask_1>", "<mask_2>", "<unk>", *_both(folder)]
    settings = {"forced_eos_token_id": 1, "length_penalty": 0.6, "max_length": 64, "num_beams": 8}
    return "pegasus", transformers.PegasusTokenizer(_unigrams(names)), bart_sizes(), _T5_IDS, settings


def mt5(folder):
    tokenizer = transformers.T5Tokenizer(_unigrams(["<pad>", "</s>", "<unk>", *_both(folder)]), extra_ids=0)
    return "mt5", tokenizer, _T5_SIZES | {"num_layers": 2, "tie_word_embeddings": False}, _T5_IDS, {}


def byt5(folder):
    sizes = _T5_SIZES | {"num_layers": 3, "num_decoder_layers": 1, "tie_word_embeddings": False}
    return "t5", transformers.ByT5Tokenizer(), sizes, _T5_IDS, {}


FAMILIES = {
    "marian": marian,
    "marian-many": lambda folder: marian(folder, [">>fra<<", ">>spa<<"]),
    "marian-separate": lambda folder: marian(folder, separate=True),
    **{family.__name__: family for family in (m2m100, nllb, mbart50, mbart25, pegasus, mt5, byt5)},
}


def save(family, folder, spread=0.2):
    """A `spread` makes the weights large enough that a wrong position or a wrong ancestor shows."""
    kind, tokenizer, config, ids, settings = family(folder)
    torch.manual_seed(7)
    model = AutoModelForSeq2SeqLM.from_config(
        AutoConfig.for_model(kind, **{"vocab_size": len(tokenizer)} | config | ids)
    )
    with torch.no_grad():
        for key, parameter in model.named_parameters() if spread else ():
            if "embed_positions" not in key or kind == "mbart":  # The others' are sines, which are not saved.
                parameter.normal_(1 if parameter.dim() == 1 and key.endswith("weight") else 0, spread)
    model.generation_config = GenerationConfig(**ids, **settings)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
