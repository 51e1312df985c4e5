"""Find the size at which to look at a picture, so that nobody has to give a grain diameter."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from grainlib.segment.full_size import zoomed
from grainlib.segment.grain_map import PixelClass
from grainlib.segment.grainnet import planes
from grainlib.segment.grainnet.evidence import exposure_of
from grainlib.segment.network import Predictor

LEAST_ZOOM, MOST_ZOOM = 1 / 20, 3.0
_GLANCE_PX = 160
_LEAST_PROMISE = 0.06
_PLACES = [(0.5, 0.5), (0.15, 0.2), (0.85, 0.8), (0.8, 0.15), (0.2, 0.85)]
"""Where to glance, as shares of the height and the width."""


@dataclass(frozen=True)
class Glance:
    zoom: float
    grain_px: float
    """At that zoom."""
    promise: float
    """How plainly a network of grain boundaries was seen, 0 to 1."""


def working_zoom(network: Predictor, rgb: NDArray[np.uint8]) -> float:
    """Glance at the picture at several sizes, and go by the one in which grains are plainest."""
    zooms = [zoom for zoom in 0.4 ** np.arange(4) if zoom == 1 or zoom * min(rgb.shape[:2]) >= 64]
    glance = max((_glance(network, rgb, zoom) for zoom in zooms), key=lambda each: each.promise)
    if glance.promise < _LEAST_PROMISE:  # There is no size to go by; the network is to say why.
        return min(max(_GLANCE_PX * 5 / max(rgb.shape), LEAST_ZOOM), 1)
    for _ in range(2):
        zoom = _zoom_for(glance)
        if abs(np.log(zoom / glance.zoom)) < 0.1:
            break
        glance = _glance(network, rgb, zoom)
    return _zoom_for(glance)


def _zoom_for(glance: Glance) -> float:
    return float(np.clip(glance.zoom * planes.WORKING_GRAIN_PX / glance.grain_px, LEAST_ZOOM, MOST_ZOOM))


def _glance(network: Predictor, rgb: NDArray[np.uint8], zoom: float) -> Glance:
    shape = np.array(rgb.shape[:2])
    if shape.prod() * zoom**2 <= 1.3 * len(_PLACES) * _GLANCE_PX**2:
        patches = zoomed(rgb, zoom)[None]
    else:
        rows, columns = size = np.minimum(round(_GLANCE_PX / zoom), shape)
        corners = (np.array(_PLACES) * (shape - size)).astype(int)
        patches = np.stack([zoomed(rgb[top : top + rows, left : left + columns], zoom) for top, left in corners])
    exposure = exposure_of(patches)
    inputs = torch.from_numpy(np.stack([exposure.inputs(patch) for patch in patches])).permute(0, 3, 1, 2)
    logits = network(inputs)[..., ::3, ::3].float()
    classes = logits[:, planes.CLASSES].softmax(1)
    line, near = logits[:, planes.LINE].sigmoid(), logits[:, planes.NEAR].sigmoid()

    def mean(plane: torch.Tensor, weights: torch.Tensor) -> float:
        return float((plane * weights).sum() / (weights.sum() + 1))

    grain, no_grains = classes[:, PixelClass.GRAIN], classes[:, PixelClass.UNASSIGNED]
    grain_px = planes.grain_px_from(mean(line, grain))
    # The share of the variance of a certain answer, which is 0 or 1 everywhere, that this answer has.
    mean_near = mean(near, grain + no_grains)
    certainty = (mean(near**2, grain + no_grains) - mean_near**2) / (mean_near * (1 - mean_near) + 0.02)
    # The network is most to be trusted near the size at which it learned most.
    familiarity = np.exp(-(np.log2(grain_px / planes.WORKING_GRAIN_PX) ** 2) / 5)
    return Glance(zoom, grain_px, certainty * familiarity * float(grain.sum() / ((grain + no_grains).sum() + 1)))
