"""What a recipe or a user can choose about SAM. Importing this does not import torch."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

WEIGHTS_FILE = "model.safetensors"


class SamSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    size: Literal["base", "large", "huge"] = "base"
    prompts: Literal["grid", "adaptive", "rows"] = "grid"
    """`rows` points at a whole row of the image at once, which finds horizontal layers despite their cracks."""
    points_per_side: int = Field(default=32, ge=1, le=128)
    tiles: int = Field(default=1, ge=1, le=16)
    """Tiles along each side, searched as well as the whole image. 2 is quartering."""
    least_quality: float = Field(default=0.8, ge=0, le=1)
    """SAM's estimate of a mask's IoU, which is a little lower in a window than in the stock generator."""
    least_stability: float = Field(default=0.9, ge=0, le=1)
    """The IoU of a mask cut at logits of +1 with the same mask cut at -1."""
    refine_edges: bool = True
    grow_px: int = Field(default=0, ge=0, le=20)
    """Moves every outline outwards, for relief contrast in which SAM stops inside a particle's rim."""

    @property
    def repository(self) -> str:
        return f"facebook/sam-vit-{self.size}"
