"""SAM's two passes: encode an image once, then decode each prompt from a window of the embedding."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from segment_anything.utils.transforms import ResizeLongestSide
from torch import Tensor
from torch.nn import functional

from grainlib.progress import Progress, silent
from grainlib.segment.device import best_device, fastest_dtype
from grainlib.segment.sam.attention import FusedAttention, ImageToPrompt, PromptToImage
from grainlib.segment.sam.checkpoint import read_network

INPUT_PX = 1024
"""The long side of every image, as SAM sees it."""
TOKENS = 64
"""The side of the embedding."""
CELLS_PER_TOKEN = 4
"""Masks come as logits on a grid of cells, 256 to the long side."""


class SamNetwork:
    def __init__(self, weights: Path, dtype: torch.dtype | None = None) -> None:
        self.device = best_device()
        self.dtype = dtype or fastest_dtype(self.device)
        self._sam = read_network(weights).to(self.device)
        self.size = {12: "base", 24: "large", 32: "huge"}[len(self._sam.image_encoder.blocks)]
        # The prompt encoder stays in float32: bfloat16 cannot tell neighbouring positions apart.
        self._sam.image_encoder.to(self.dtype)
        self._sam.mask_decoder.to(self.dtype)
        for block in self._sam.image_encoder.blocks:
            block.attn = FusedAttention(block.attn)
        transformer = self._sam.mask_decoder.transformer
        transformer.final_attn_token_to_image = PromptToImage(transformer.final_attn_token_to_image)
        for layer in transformer.layers:
            layer.cross_attn_token_to_image = PromptToImage(layer.cross_attn_token_to_image)
            layer.cross_attn_image_to_token = ImageToPrompt(layer.cross_attn_image_to_token)
        self._positions = self._sam.prompt_encoder.get_dense_pe()[0].permute(1, 2, 0).to(self.dtype).contiguous()

    @torch.inference_mode()
    def embed(self, rgb: NDArray[np.uint8], progress: Progress = silent) -> Tensor:
        """The image's embedding, (64, 64, 256)."""
        encoder = self._sam.image_encoder
        resized = torch.from_numpy(ResizeLongestSide(INPUT_PX).apply_image(rgb)).to(self.device)
        x = self._sam.preprocess(resized.permute(2, 0, 1)[None]).to(self.dtype)
        x = (encoder.patch_embed(x) + encoder.pos_embed).contiguous()
        for done, block in enumerate(encoder.blocks):
            progress(done / len(encoder.blocks), "Encoding the image")
            x = block(x)
        no_mask = self._sam.prompt_encoder.no_mask_embed.weight
        embedding: Tensor = encoder.neck(x.permute(0, 3, 1, 2))[0].permute(1, 2, 0) + no_mask
        return embedding.to(self.dtype).contiguous()

    @torch.inference_mode()
    def decode(
        self, embedding: Tensor, points: NDArray[np.floating], corners: NDArray[np.integer], window: tuple[int, int]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Several masks for each prompt, as logits over its window's cells, and SAM's estimates of their IoU.

        `points` is (prompts, points of each, 2), as row and column in cells. Each prompt sees only the `window`
        of tokens whose top left is its row of `corners`, so the cost follows the window's area, not the image's.
        """
        decoder = self._sam.mask_decoder
        xy = torch.tensor(points[..., ::-1] * (INPUT_PX / TOKENS / CELLS_PER_TOKEN), device=self.device).float()
        prompts = self._sam.prompt_encoder._embed_points(xy, torch.ones_like(xy[..., 0]), pad=True).to(self.dtype)
        outputs = torch.cat([decoder.iou_token.weight, decoder.mask_tokens.weight]).expand(len(points), -1, -1)

        rows = torch.as_tensor(corners[:, 0, None, None] + np.arange(window[0])[:, None], device=self.device)
        columns = torch.as_tensor(corners[:, 1, None, None] + np.arange(window[1]), device=self.device)
        seen, positions = (grid[rows, columns].permute(0, 3, 1, 2) for grid in (embedding, self._positions))
        answers, seen = decoder.transformer(seen, positions, torch.cat([outputs, prompts], dim=1))

        # SAM has three guesses for an ambiguous prompt, and before them an output trained on several points.
        guesses = [1, 2, 3] if points.shape[1] == 1 else [0, 1, 2, 3]
        filters = torch.stack([decoder.output_hypernetworks_mlps[k](answers[:, k + 1]) for k in guesses], dim=2)
        logits = (self._upscaled(seen) @ filters).view(len(points), *window, 2, 2, 2, 2, -1)
        logits = logits.permute(0, 7, 1, 3, 5, 2, 4, 6).flatten(5).flatten(2, 4)
        quality = decoder.iou_prediction_head(answers[:, 0])[:, guesses]
        return logits.float().cpu().numpy(), quality.float().cpu().numpy()

    def _upscaled(self, tokens: Tensor) -> Tensor:
        """The decoder's two transposed convolutions. Their kernels do not overlap, so each is one matrix product."""
        first, norm, _, second, _ = self._sam.mask_decoder.output_upscaling

        def doubled(x: Tensor, convolution: Any) -> Tensor:
            weight = convolution.weight.permute(2, 3, 1, 0).flatten(0, 2)
            return functional.linear(x, weight, convolution.bias.repeat(4)).view(len(x), -1, convolution.out_channels)

        x = functional.layer_norm(doubled(tokens, first), norm.weight.shape, norm.weight, norm.bias, norm.eps)
        return functional.gelu(doubled(functional.gelu(x), second))
