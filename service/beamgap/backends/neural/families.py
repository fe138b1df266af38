"""Where each family of models keeps the parts of a `Stack`. Each function consumes the model's weights."""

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

Embed = Callable[[Tensor, Tensor], Tensor]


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
        Shape(len(blocks), config.n_head, config.n_head, config.n_embd // config.n_head, config.n_embd),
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
        Shape(len(blocks), config.num_attention_heads, config.num_key_value_heads, size, config.hidden_size),
        lambda tokens, _: words(tokens),
        blocks,
        _gated(_activation(config.hidden_act)),
        _rms_norm(body.norm, packer),
        rotation=lambda positions: torch.polar(radius, positions[:, None, None] * speeds),
    )


def t5(model: Any, packer: Packer) -> Stack:
    """And Flan-T5, mT5 and ByT5."""
    config, take, words = model.config, packer.take, packer.embedding(model.decoder.embed_tokens)
    activation, far = _activation(config.dense_act_fn), config.relative_attention_max_distance

    def block(first: Any, *others: Any) -> Block:
        own, mlp = first.SelfAttention, others[-1].DenseReluDense
        up = take(mlp.wi_0, mlp.wi_1) if config.is_gated_act else take(mlp.wi)
        down = packer.take_after(config.dense_act_fn, mlp.wo)
        made = Block(
            Sublayer(_rms_norm(first.layer_norm, packer), take(own.q, own.k, own.v), take(own.o)),
            Sublayer(_rms_norm(others[-1].layer_norm, packer), up, down),
            1.0,
        )
        if cross := getattr(others[0], "EncDecAttention", None):
            made.cross = Sublayer(_rms_norm(others[0].layer_norm, packer), take(cross.q), take(cross.o))
            made.cross_keys_values = take(cross.k, cross.v)
        return made

    def stack(body: Any, scale: float) -> Stack:
        bias = body.block[0].layer[0].SelfAttention.compute_bias(1, 2 * far + 1, past_seen_tokens=far)[0, :, 0]
        return Stack(
            Shape(len(body.block), config.num_heads, config.num_heads, config.d_kv, config.d_model),
            lambda tokens, _: words(tokens),
            [block(*each.layer) for each in body.block],
            _gated(activation) if config.is_gated_act else activation,
            _rms_norm(body.final_layer_norm, packer, scale),
            by_distance=(bias[:, : far + 1].flip(1) if body.is_decoder else bias).to(packer.device),
        )

    decoder = stack(model.decoder, config.d_model**-0.5 if getattr(config, "scale_decoder_outputs", False) else 1.0)
    decoder.encoder = stack(model.encoder, 1.0)
    return decoder


def bart(model: Any, packer: Packer) -> Stack:
    """And the many that copy its layers. They differ in their embeddings, and in which norms they have."""
    config, take, body = model.config, packer.take, model.model

    def block(layer: Any) -> Block:
        own = layer.self_attn
        into = take(own.q_proj, own.k_proj, own.v_proj)
        down = packer.take_after(config.activation_function, layer.fc2)
        made = Block(
            Sublayer(_layer_norm(layer.self_attn_layer_norm, packer), into, take(own.out_proj)),
            Sublayer(_layer_norm(layer.final_layer_norm, packer), take(layer.fc1), down),
            own.scaling,
        )
        if cross := getattr(layer, "encoder_attn", None):
            norm = _layer_norm(layer.encoder_attn_layer_norm, packer)
            made.cross = Sublayer(norm, take(cross.q_proj), take(cross.out_proj))
            made.cross_keys_values = take(cross.k_proj, cross.v_proj)
        return made

    def stack(side: Any, heads: int, embed: Embed) -> Stack:
        return Stack(
            Shape(len(side.layers), heads, heads, config.d_model // heads, config.d_model),
            embed,
            [block(layer) for layer in side.layers],
            _activation(config.activation_function),
            _layer_norm(side.layer_norm, packer) if hasattr(side, "layer_norm") else None,
        )

    decoder = stack(body.decoder, config.decoder_attention_heads, _embed_text(body.decoder, packer))
    embed = _embed_speech if config.model_type == "whisper" else _embed_text
    decoder.encoder = stack(body.encoder, config.encoder_attention_heads, embed(body.encoder, packer))
    return decoder


FAMILIES: dict[str, Callable[[Any, Packer], Stack]] = {
    "gpt2": gpt2,
    "llama": llama,
    **dict.fromkeys(["t5", "mt5"], t5),
    **dict.fromkeys(["bart", "mbart", "marian", "m2m_100", "pegasus", "whisper"], bart),
}


def _embed_text(side: Any, packer: Packer) -> Embed:
    words, offset = packer.embedding(side.embed_tokens), getattr(side.embed_positions, "offset", 0)
    scale = getattr(side.embed_tokens, "embed_scale", None) or side.embed_scale
    norm = _layer_norm(side.layernorm_embedding, packer) if hasattr(side, "layernorm_embedding") else None
    pad = side.padding_idx if side.config.model_type == "m2m_100" else None  # There it has no position.
    places = (side.embed_positions.weight if pad is None else side.embed_positions.weights).detach().to(packer.device)

    def embed(tokens: Tensor, positions: Tensor) -> Tensor:
        positions = positions + offset if pad is None else torch.where(tokens == pad, pad, positions + pad + 1)
        x = places[positions].add_(words(tokens), alpha=scale)
        return norm(x) if norm else x

    return embed


def _embed_speech(side: Any, packer: Packer) -> Embed:
    first, second = _convolution(side.conv1, packer), _convolution(side.conv2, packer)
    places = side.embed_positions.to(packer.device)

    def embed(spectrograms: Tensor, positions: Tensor) -> Tensor:
        frames = functional.gelu(second(functional.gelu(first(spectrograms))))
        x: Tensor = places(positions).add_(frames.transpose(1, 2).flatten(0, 1))
        return x

    return embed


def _convolution(module: Any, packer: Packer) -> Layer:
    """A GPU rounds a convolution's float32 to 10 bits, unless the whole process forbids it. A product's it does not."""
    layer: Layer = module.to(packer.device)
    if packer.is_cpu:
        return layer
    weight, bias, [size], [stride] = module.weight.flatten(1), module.bias, module.kernel_size, module.stride

    def convolve(x: Tensor) -> Tensor:
        windows = functional.pad(x, module.padding * 2).unfold(2, size, stride)
        return functional.linear(windows.transpose(1, 2).flatten(2), weight, bias).transpose(1, 2)

    return convolve


def _layer_norm(module: Any, packer: Packer) -> Layer:
    weight, bias, epsilon = module.weight.to(packer.device), module.bias.to(packer.device), module.eps
    shape = weight.shape
    return lambda x: torch.layer_norm(x, shape, weight, bias, epsilon)


def _rms_norm(module: Any, packer: Packer, scale: float = 1.0) -> Layer:
    """x / √(mean(x²) + ε), in four calls where `rms_norm` makes seven on a CPU. On a GPU it makes one."""
    width = len(module.weight)
    if not packer.is_cpu:
        return partial(
            functional.rms_norm,
            normalized_shape=[width],
            weight=module.weight.to(packer.device) * scale,
            eps=module.variance_epsilon,
        )
    weight = module.weight.to(packer.device) * (scale * width**0.5)
    floor = torch.tensor((module.variance_epsilon * width) ** 0.5, device=packer.device)
    return lambda x: (x / torch.linalg.vector_norm(x, dim=1, keepdim=True).hypot_(floor)).mul_(weight)


def _activation(name: str) -> Layer:
    if name == "gelu_new":  # transformers spells this one out in eight calls.
        return partial(functional.gelu, approximate="tanh")
    if name == "relu":
        return torch.relu_
    activation: Layer = ACT2FN[name].forward
    return activation


def _gated(activation: Layer) -> Layer:
    def gate(x: Tensor) -> Tensor:
        first, second = x.chunk(2, 1)
        return activation(first).mul_(second)

    return gate
