"""Families of looks. Each micrograph draws its own values from its style's ranges."""

from dataclasses import dataclass
from typing import Any

from grainlib.learn.generate.canvas import Range


@dataclass(frozen=True)
class Style:
    """Sizes are in grain diameters; a plain number is the chance that a micrograph has the feature."""

    line_depth: Range = (0.35, 1.0)
    """The share of light that a boundary takes. Negative for bright boundaries."""
    line_width: Range = (0.015, 0.09)
    contrast: Range = (0.0, 0.08)
    """The spread of brightness from grain to grain."""
    tinted: float = 0.05
    broken: float = 0.45
    dotted: float = 0.08
    relief: float = 0.2
    stepped: float = 0.05
    """Boundaries show as steps between the grains' heights, more than as grooves."""
    rounded: float = 0.12
    domed: float = 0.12
    veined: float = 0.04
    strained: float = 0.25
    patchy: float = 0.08
    halo: float = 0.15
    ragged: float = 0.2
    twinned: float = 0.12
    twinned_share: Range = (0.15, 0.9)
    textured: float = 0.45
    lath_filled: float = 0.05
    pores: float = 0.08
    pearlite: float = 0.0
    particles: float = 0.0
    cells: float = 0.0
    """A dark network inside the grains, which is not their boundaries."""
    marks: float = 1.0
    """Scales the chance of pits, scratches and stains."""
    colour_cast: float = 0.15
    """How far the lamp and the camera stray from grey."""
    grains: bool = True

    @property
    def reveals_grains(self) -> bool:
        return self.grains and any(self.line_depth + self.contrast)


TRAINING_STYLES = {
    "etched": Style(),
    "ferritic": Style(
        line_depth=(0.3, 0.9), contrast=(0, 0.14), twinned=0, broken=0.6, relief=0.35, veined=0.15, pores=0.03
    ),
    "faint": Style(
        line_depth=(0.08, 0.4), line_width=(0.012, 0.05), contrast=(0, 0.03), twinned=0.3, broken=0.7, marks=0.7
    ),
    "twinned": Style(line_width=(0.012, 0.06), contrast=(0, 0.2), tinted=0.25, twinned=1, ragged=0, broken=0.3),
    "stepped": Style(
        line_depth=(0.2, 0.7), line_width=(0.012, 0.04), contrast=(0, 0.04), stepped=0.7, twinned=0.75, ragged=0.05
    ),
    "prior-austenite": Style(line_width=(0.03, 0.12), broken=0.9, ragged=0.6, twinned=0, lath_filled=0.75, dotted=0.15),
    "contrast": Style(line_depth=(0, 0), contrast=(0.1, 0.6), twinned=0.5, pores=0.05, lath_filled=0.1, strained=0.5),
    "tinted": Style(line_depth=(-0.2, 0.4), contrast=(0.05, 0.35), tinted=1, twinned=0.3, ragged=0.4, strained=0.6),
    "grooved": Style(line_depth=(0.6, 1), line_width=(0.08, 0.24), relief=0.5, twinned=0.25, broken=0.15, rounded=0.5),
    "sintered": Style(
        line_width=(0.02, 0.09), contrast=(0, 0.05), broken=0.1, rounded=0.5, domed=0.7, halo=0.5, particles=0.35
    ),
    "electron": Style(line_depth=(-1.3, 0.9), contrast=(0, 0.2), tinted=0, halo=0.6, relief=0.4, particles=0.4),
    "pearlitic": Style(
        contrast=(0, 0.04),
        tinted=0,
        twinned=0,
        textured=0.15,
        lath_filled=0,
        marks=0.6,
        line_depth=(0.2, 0.9),
        line_width=(0.015, 0.07),
        pearlite=0.85,
        pores=0.3,
    ),
    "unetched": Style(line_depth=(0, 0), contrast=(0, 0), tinted=0, textured=0, lath_filled=0, pores=0.5),
    "no-grains": Style(grains=False),
}

_PLAIN: dict[str, Any] = {"stepped": 0, "rounded": 0, "domed": 0, "veined": 0, "patchy": 0}

HELD_OUT_STYLES = {
    "bright-twinned": Style(line_depth=(-1, -0.5), contrast=(0.1, 0.3), tinted=1, twinned=1, dotted=0.5),
    "beaded": Style(line_depth=(0.6, 1), line_width=(0.07, 0.12), contrast=(0.1, 0.2), dotted=1, lath_filled=1),
    "cellular": Style(
        line_depth=(-0.7, -0.5), line_width=(0.06, 0.08), twinned=0, broken=0, dotted=0, pores=0, cells=1, **_PLAIN
    ),
    "half-twinned": Style(
        contrast=(0.02, 0.15), twinned=1, twinned_share=(0.5, 0.5), ragged=0, broken=0, pores=0, **_PLAIN
    ),
    "example": Style(
        line_depth=(0.65, 0.75),
        line_width=(0.035, 0.04),
        contrast=(0.05, 0.06),
        tinted=0,
        broken=0,
        dotted=0,
        ragged=0,
        twinned=0,
        lath_filled=0,
        pores=0,
        marks=0.5,
        colour_cast=0.015,
        **_PLAIN,
    ),
}
"""Never trained on. `cellular` is meant to defeat the shipped model, to show what fine-tuning can do."""

STYLES = TRAINING_STYLES | HELD_OUT_STYLES
