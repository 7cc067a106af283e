"""A decoder with Llama's parts: RMS norms, rotary positions, grouped attention and SwiGLU."""

import torch
import torch.nn.functional as F
from torch import nn


def rotate(x, angles):
    first, second = x.chunk(2, dim=-1)
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([first * cos - second * sin, second * cos + first * sin], dim=-1)


class Block(nn.Module):
    def __init__(self, width, head, groups):
        super().__init__()
        self.head = head
        self.norms = nn.ModuleList(nn.RMSNorm(width, eps=1e-5) for _ in range(2))
        self.query, self.out = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.key, self.value = (nn.Linear(width, groups * head, bias=False) for _ in range(2))
        self.gate, self.up = (nn.Linear(width, 3 * width, bias=False) for _ in range(2))
        self.down = nn.Linear(3 * width, width, bias=False)

    def forward(self, x, angles):
        normed = self.norms[0](x)
        query, key, value = (
            project(normed).unflatten(-1, (-1, self.head)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        mixed = F.scaled_dot_product_attention(
            rotate(query, angles), rotate(key, angles), value, is_causal=True, enable_gqa=True
        )
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        normed = self.norms[1](x)
        return x + self.down(F.silu(self.gate(normed)) * self.up(normed))


class Llama(nn.Module):
    def __init__(self, vocabulary=100, width=32, head=8, groups=2, depth=2):
        super().__init__()
        self.vocabulary = vocabulary
        self.embed = nn.Embedding(vocabulary, width)
        self.blocks = nn.ModuleList(Block(width, head, groups) for _ in range(depth))
        self.norm = nn.RMSNorm(width, eps=1e-5)
        self.unembed = nn.Linear(width, vocabulary, bias=False)
        self.register_buffer("frequencies", 10000 ** -(torch.arange(0, head, 2) / head))

    def forward(self, tokens):
        angles = torch.arange(tokens.shape[1])[:, None] * self.frequencies
        x = self.embed(tokens)
        for block in self.blocks:
            x = block(x, angles)
        return self.unembed(self.norm(x))


if __name__ == "__main__":
    print(Llama())
