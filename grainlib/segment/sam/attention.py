"""Stand-ins for SAM's attention layers, which give the same answers with less work."""

from typing import Any

import torch
from segment_anything.modeling.image_encoder import get_rel_pos
from torch import Tensor, nn


class _StandIn(nn.Module):
    def __init__(self, stock: Any) -> None:
        super().__init__()
        self.stock = stock


class FusedAttention(_StandIn):
    """The encoder's attention, with its position bias fused into the product of queries and keys.

    A query carries its bias for each row and column, and a key carries its own row and column one-hot. The scores
    are then made a cache-sized piece at a time, where the stock code passes over 800 MB of them five times.
    On a CPU this also beats `scaled_dot_product_attention`, which needs the whole bias as a mask.
    """

    def forward(self, x: Tensor) -> Tensor:
        stock = self.stock
        batch, side = x.shape[:2]
        query, key, value = stock.qkv(x).view(batch, side * side, 3, stock.num_heads, -1).permute(2, 3, 0, 1, 4)
        on_grid = query.unflatten(2, (side, side))
        by_row = torch.einsum("nbhwc,hkc->nbhwk", on_grid, get_rel_pos(side, side, stock.rel_pos_h))
        by_column = torch.einsum("nbhwc,wkc->nbhwk", on_grid, get_rel_pos(side, side, stock.rel_pos_w))
        one_hot = torch.eye(side, dtype=x.dtype, device=x.device)
        places = torch.cat([one_hot.repeat_interleave(side, dim=0), one_hot.repeat(side, 1)], dim=1)
        query = torch.cat([on_grid * stock.scale, by_row, by_column], dim=-1).flatten(2, 3)
        key = torch.cat([key, places.expand(*key.shape[:2], -1, -1)], dim=-1).mT.contiguous()
        heads = [
            torch.cat([(piece @ keys).softmax(dim=-1) @ values for piece in queries.split(256, dim=1)], dim=1)
            for queries, keys, values in zip(query, key, value.contiguous(), strict=True)
        ]
        projected: Tensor = stock.proj(torch.cat(heads, dim=-1).view(x.shape))
        return projected


class PromptToImage(_StandIn):
    """A prompt has a few tokens and the image has many, so the image's projections are moved to the prompt's side."""

    def forward(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        stock, heads = self.stock, self.stock.num_heads
        query = stock.q_proj(q).unflatten(2, (heads, -1))
        # The keys' bias would add the same to every score of a query, which the softmax ignores.
        probes = torch.einsum("bthd,hdc->bhtc", query / query.shape[3] ** 0.5, _by_head(stock.k_proj.weight, heads))
        gathered = ((probes.flatten(1, 2) @ k.mT).softmax(dim=-1) @ v).view(probes.shape)
        values = torch.einsum("bhtc,hdc->bthd", gathered, _by_head(stock.v_proj.weight, heads))
        projected: Tensor = stock.out_proj(values.flatten(2) + stock.v_proj.bias)
        return projected


class ImageToPrompt(_StandIn):
    """The same in the other direction."""

    def forward(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        stock, heads = self.stock, self.stock.num_heads
        key, value = stock.k_proj(k).unflatten(2, (heads, -1)), stock.v_proj(v).unflatten(2, (heads, -1))
        key = key / key.shape[3] ** 0.5
        probes = torch.einsum("bthd,hdc->bhtc", key, _by_head(stock.q_proj.weight, heads)).flatten(1, 2)
        bias = torch.einsum("bthd,hd->bht", key, _by_head(stock.q_proj.bias, heads)).flatten(1)
        scores = torch.baddbmm(bias[..., None], probes, q.mT).unflatten(1, (heads, -1))
        outputs = torch.einsum("bthd,hdc->bhtc", value, _by_head(stock.out_proj.weight.T, heads)).flatten(1, 2)
        return torch.baddbmm(stock.out_proj.bias, scores.softmax(dim=2).flatten(1, 2).mT, outputs)


def _by_head(weight: Tensor, heads: int) -> Tensor:
    return weight.reshape(heads, -1, *weight.shape[1:])
