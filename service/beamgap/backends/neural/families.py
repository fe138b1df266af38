"""Where GPT-2, Llama, T5 and BART keep the parts of a `Stack`. Each function consumes the model's weights."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers.activations import ACT2FN

from beamgap.backends.neural.cache import Shape
from beamgap.backends.neural.linear import Layer, Packer
from beamgap.backends.neural.stack import Block, Stack, Sublayer


def gpt2(model: Any, packer: Packer) -> Stack:
    body, config, take = model.transformer, model.config, packer.take
    blocks = [
        Block(
            Sublayer(_layer_norm(block.ln_1, packer), take(block.attn.c_attn), take(block.attn.c_proj)),
            Sublayer(_layer_norm(block.ln_2, packer), take(block.mlp.c_fc), take(block.mlp.c_proj)),
            block.attn.scaling,
        )
        for block in body.h
    ]
    words, places = packer.embedding(body.wte), packer.embedding(body.wpe)
    return Stack(
        Shape(len(blocks), config.n_head, config.n_embd // config.n_head, config.n_embd),
        config.n_head,
        lambda tokens, positions: words(tokens) + places(positions),
        blocks,
        _activation(config.activation_function),
        _layer_norm(body.ln_f, packer),
    )


def llama(model: Any, packer: Packer) -> Stack:
    body, config, take = model.model, model.config, packer.take
    blocks = []
    size = body.layers[0].self_attn.head_dim
    for block in body.layers:
        attention, mlp = block.self_attn, block.mlp
        # With the two halves of each head interleaved, a rotation is one complex product.
        for parameter in (*attention.q_proj.parameters(), *attention.k_proj.parameters()):
            parameter.data = parameter.unflatten(0, (-1, 2, size // 2)).transpose(1, 2).flatten(0, 2)
        into = take(attention.q_proj, attention.k_proj, attention.v_proj)
        up = take(mlp.gate_proj, mlp.up_proj)
        blocks.append(
            Block(
                Sublayer(_rms_norm(block.input_layernorm, packer), into, take(attention.o_proj)),
                Sublayer(_rms_norm(block.post_attention_layernorm, packer), up, take(mlp.down_proj)),
                attention.scaling,
            )
        )
    words = packer.embedding(body.embed_tokens)
    speeds = body.rotary_emb.inv_freq.to(packer.device)
    radius = torch.tensor(float(body.rotary_emb.attention_scaling), device=packer.device)
    return Stack(
        Shape(len(blocks), config.num_key_value_heads, size, config.hidden_size),
        config.num_attention_heads,
        lambda tokens, _: words(tokens),
        blocks,
        _gated(_activation(config.hidden_act)),
        _rms_norm(body.norm, packer),
        rotation=lambda positions: torch.polar(radius, positions[:, None, None] * speeds),
    )


def t5(model: Any, packer: Packer) -> Stack:
    body, config, take = model.decoder, model.config, packer.take
    blocks = []
    far = config.relative_attention_max_distance
    by_distance = body.block[0].layer[0].SelfAttention.compute_bias(1, far + 1, past_seen_tokens=far)[0, :, 0].flip(1)
    for first, second, third in (block.layer for block in body.block):
        own, cross, mlp = first.SelfAttention, second.EncDecAttention, third.DenseReluDense
        up = take(mlp.wi_0, mlp.wi_1) if config.is_gated_act else take(mlp.wi)
        blocks.append(
            Block(
                Sublayer(_rms_norm(first.layer_norm, packer), take(own.q, own.k, own.v), take(own.o)),
                Sublayer(_rms_norm(third.layer_norm, packer), up, take(mlp.wo)),
                1.0,
                Sublayer(_rms_norm(second.layer_norm, packer), take(cross.q), take(cross.o)),
                take(cross.k, cross.v),
            )
        )
    words, activation = packer.embedding(body.embed_tokens), _activation(config.dense_act_fn)
    return Stack(
        Shape(len(blocks), config.num_heads, config.d_kv, config.d_model),
        config.num_heads,
        lambda tokens, _: words(tokens),
        blocks,
        _gated(activation) if config.is_gated_act else activation,
        _rms_norm(body.final_layer_norm, packer, config.d_model**-0.5 if config.scale_decoder_outputs else 1.0),
        by_distance=by_distance.to(packer.device),
        encoder=_encoder(model.encoder, words, packer),
    )


def bart(model: Any, packer: Packer) -> Stack:
    body, config, take = model.model.decoder, model.config, packer.take
    table, scale = packer.embedding(body.embed_tokens), body.embed_tokens.embed_scale
    places, offset = packer.embedding(body.embed_positions), body.embed_positions.offset
    norm, blocks = _layer_norm(body.layernorm_embedding, packer), []
    for block in body.layers:
        own, cross = block.self_attn, block.encoder_attn
        into = take(own.q_proj, own.k_proj, own.v_proj)
        blocks.append(
            Block(
                Sublayer(_layer_norm(block.self_attn_layer_norm, packer), into, take(own.out_proj)),
                Sublayer(_layer_norm(block.final_layer_norm, packer), take(block.fc1), take(block.fc2)),
                own.scaling,
                Sublayer(_layer_norm(block.encoder_attn_layer_norm, packer), take(cross.q_proj), take(cross.out_proj)),
                take(cross.k_proj, cross.v_proj),
            )
        )
    heads = config.decoder_attention_heads
    return Stack(
        Shape(len(blocks), heads, config.d_model // heads, config.d_model),
        heads,
        lambda tokens, positions: norm(table(tokens) * scale + places(positions + offset)),
        blocks,
        _activation(config.activation_function),
        encoder=_encoder(model.model.encoder, lambda tokens: table(tokens) * scale, packer),
    )


FAMILIES: dict[str, Callable[[Any, Packer], Stack]] = {"gpt2": gpt2, "llama": llama, "t5": t5, "bart": bart}


def _encoder(encoder: Any, words: Layer, packer: Packer) -> Any:
    """It runs once a request, so transformers' own module will do, with packed weights."""
    del encoder.embed_tokens
    encoder.embed_tokens = words
    packer.swap(encoder)
    return encoder


def _layer_norm(module: Any, packer: Packer) -> Layer:
    weight, bias, epsilon = module.weight.to(packer.device), module.bias.to(packer.device), module.eps
    shape = weight.shape
    return lambda x: torch.layer_norm(x, shape, weight, bias, epsilon)


def _rms_norm(module: Any, packer: Packer, scale: float = 1.0) -> Layer:
    """x / √(mean(x²) + ε), in four calls where `rms_norm` makes seven on a CPU."""
    width = len(module.weight)
    weight = module.weight.to(packer.device) * (scale * width**0.5)
    floor = torch.tensor((module.variance_epsilon * width) ** 0.5, device=packer.device)
    return lambda x: (x / torch.linalg.vector_norm(x, dim=1, keepdim=True).hypot_(floor)).mul_(weight)


def _activation(name: str) -> Layer:
    if name == "gelu_new":  # transformers spells this one out in eight calls.
        return partial(functional.gelu, approximate="tanh")
    activation: Layer = ACT2FN[name].forward
    return activation


def _gated(activation: Layer) -> Layer:
    def gate(x: Tensor) -> Tensor:
        first, second = x.chunk(2, 1)
        return activation(first).mul_(second)

    return gate
