"""A small language model with the layers of real ones. This module imports torch."""

import hashlib

import torch
from torch import nn
from torch.nn import functional

WORDS, WIDTH, HEADS, KEY_HEADS = 101, 72, 4, 2


class Layer(nn.Module):
    def __init__(self, activation, norm):
        super().__init__()
        self.activation, self.before, self.between = activation, norm(WIDTH), norm(WIDTH)
        self.query, self.pair, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.up, self.down = nn.Linear(WIDTH, 301), nn.Linear(301, WIDTH)

    def forward(self, x, mask, cache):
        h = self.before(x)
        query = self.query(h).unflatten(2, (HEADS, -1)).transpose(1, 2)
        pair = self.pair(h).unflatten(2, (2 * KEY_HEADS, -1)).transpose(1, 2)
        if cache is not None:
            pair = cache[self] = torch.cat([cache[self], pair], 2) if self in cache else pair
        is_causal = mask is None and x.shape[1] > 1
        h = functional.scaled_dot_product_attention(
            query, *pair.chunk(2, 1), mask, is_causal=is_causal, enable_gqa=True
        )
        x = x + self.mix(h.transpose(1, 2).flatten(2))
        return x + self.down(self.activation(self.up(self.between(x))))


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(200, WIDTH)
        self.layers = nn.ModuleList(
            [Layer(nn.GELU("tanh"), nn.LayerNorm), Layer(nn.SiLU(), nn.RMSNorm)]
        )
        self.head = nn.Linear(WIDTH, WORDS, bias=False)

    def forward(self, words, is_word=None, cache=None, start=0):
        places, mask = torch.arange(words.shape[1]) + start, None
        if is_word is not None:
            mask = (is_word[:, None, None] & (places[:, None] >= places)).contiguous()
            places = (is_word.cumsum(1) - 1).clamp(min=0)
        x = self.words(words) + self.places(places)
        for layer in self.layers:
            x = layer(x, mask, cache)
        return self.head(x)


def decoder(dtype=torch.float32):
    """Its weights come from integers, since torch's own draws depend on the instruction set."""
    model, generator = Decoder(), torch.Generator().manual_seed(0)
    for parameter in model.parameters():
        parameter.data = torch.randint(-9999, 9999, parameter.shape, generator=generator) / 50000
    return model.to(dtype)


def words(batch, length):
    return torch.randint(WORDS, (batch, length), generator=torch.Generator().manual_seed(1))


def loss_of(model, batch):
    return functional.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())


def digest(tensors):
    raw = (x.detach().flatten().contiguous().view(torch.uint8).numpy().tobytes() for x in tensors)
    return hashlib.sha256(b"".join(raw)).hexdigest()


def train(model, step=None):
    """The digest of the weights after two steps, each of which `step` may take instead."""
    for _ in range(2):
        model.zero_grad()
        loss_of(model, words(5, 31)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        if step is not None:
            step()
            continue
        with torch.no_grad():
            for x in model.parameters():
                x.addcdiv_(x.grad, x.grad.abs().sqrt() + 1e-3, value=-0.1).add_(x, alpha=-0.01)
    return digest(model.parameters())
