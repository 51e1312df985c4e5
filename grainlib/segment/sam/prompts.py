"""Where to point SAM. Points are (row, column) in pixels, the most widely spread first."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.feature import peak_local_max


def grid_points(shape: tuple[int, int], per_side: int) -> NDArray[np.float64]:
    """An even grid, as SAM's own generator uses, ordered so that each pass halves the spacing of the last."""
    cells = np.indices((per_side, per_side)).reshape(2, -1).T
    coarseness = np.gcd.reduce(np.c_[cells, np.full(len(cells), 16)], axis=1)
    points: NDArray[np.float64] = (cells[np.argsort(-coarseness, kind="stable")] + 0.5) / per_side * shape
    return points


def row_points(shape: tuple[int, int], rows: int) -> NDArray[np.float64]:
    """Prompts of four points each, (rows, 4, 2), spread along evenly spaced rows."""
    shares = np.meshgrid((np.arange(rows) + 0.5) / rows, np.linspace(0.1, 0.9, 4), indexing="ij")
    points: NDArray[np.float64] = np.stack(shares, axis=2) * shape
    return points


def adaptive_points(grey: NDArray[np.uint8], per_side: int) -> NDArray[np.float64]:
    """The middles of the pieces of a coarse segmentation, then a sparse grid: MatSAM's idea (arXiv 2401.05638).

    The pieces are the areas between edges, which suits grains, and the strongest spots, which suits fine particles.
    """
    step_px = max(1.0, max(grey.shape) / 512)
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.5 * step_px)
    slope = np.hypot(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1))
    depth = ndimage.distance_transform_edt(np.pad(slope <= np.quantile(slope, 0.7), 1))[1:-1, 1:-1]
    spots = np.abs(smooth - cv2.GaussianBlur(smooth, (0, 0), 4 * step_px))
    peaks = [
        peak_local_max(height, round(4 * step_px), exclude_border=False, num_peaks=per_side**2 // 2) + 0.5
        for height in (depth, spots)
    ]
    return np.concatenate([*peaks, grid_points((len(grey), grey.shape[1]), max(1, per_side // 2))])
