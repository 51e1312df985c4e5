"""Where a recipe's regions come from."""

from typing import Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

from grainlib.segment.sam.settings import SamSettings

Source = Literal["sam", "dark", "bright", "remainder"]
SOURCES: tuple[Source, ...] = get_args(Source)


class ThresholdSettings(BaseModel):
    """Regions darker, or brighter, than their background. With no contrast given, Otsu's method picks the level."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    contrast_percent: float | None = Field(default=None, gt=0, le=1000)
    """How far a pixel must be from the background, as a share of it."""

    contrast_sd: float | None = Field(default=None, gt=0, le=100)
    """The same in standard deviations of the field's grey level."""
    background_px: int = Field(default=0, ge=0, le=255)
    """The background is the median of a window this wide, or with 0 of the whole field."""
    smooth_px: float = Field(default=0.6, ge=0, le=50)
    smallest_px: int = Field(default=4, ge=1)

    @model_validator(mode="after")
    def _has_one_level(self) -> Self:
        if self.contrast_percent and self.contrast_sd:
            raise ValueError("takes `contrast_percent` or `contrast_sd`, not both")
        return self


class RegionSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    sam: SamSettings | None = None
    dark: ThresholdSettings | None = None
    bright: ThresholdSettings | None = None

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if self.sources == ("remainder",):
            raise ValueError("needs at least one of [regions.sam], [regions.dark] and [regions.bright]")
        return self

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(source for source in SOURCES if source == "remainder" or getattr(self, source))
