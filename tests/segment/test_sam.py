import numpy as np
import pytest
import torch
from scipy import ndimage
from segment_anything.modeling.image_encoder import Attention

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.images.reading import read_labels, read_micrograph
from grainlib.learn.metrics import phase_scores
from grainlib.rules.phases import apply_recipe
from grainlib.rules.recipe_files import load_recipe
from grainlib.segment.grain_map import PixelClass
from grainlib.segment.masks import cropped, masks_of
from grainlib.segment.region_finder import RegionFinder, _missed_particles
from grainlib.segment.registry import load_model
from grainlib.segment.sam.attention import FusedAttention
from grainlib.segment.sam.checkpoint import read_network
from grainlib.segment.sam.generator import generate_masks
from grainlib.segment.sam.grains import grains_from_masks
from grainlib.segment.sam.network import SamNetwork
from grainlib.segment.sam.settings import WEIGHTS_FILE, SamSettings
from grainlib.segment.weights import find_weights
from tests.conftest import unavailable
from tests.lab.fixtures import squares
from tests.rules.scenes import dispersion


@pytest.fixture(scope="module")
def weights():
    try:
        return find_weights(SamSettings().repository, WEIGHTS_FILE)
    except GrainlibError as error:
        unavailable(str(error))


def test_real_sam_and_rules_find_a_superalloys_precipitates(weights, reference_data):
    folder, recipe = reference_data / "phases/super-train", load_recipe("superalloy")
    regions = RegionFinder(recipe.regions).find(read_micrograph(folder / "images/spot6_0d_2.png"))
    scores = phase_scores([(read_labels(folder / "labels/spot6_0d_2.png"), apply_recipe(recipe, regions).classes)])
    assert scores["binary_miou"] > 0.91
    assert scores["fraction_error_points"] < 2
    assert regions.model.weights_sha256 == weights.sha256


def test_decoding_the_whole_window_is_the_stock_decoder(weights):
    network = SamNetwork(weights.path, torch.float32)
    sam = read_network(weights.path).to(network.device)
    embedding = torch.randn(64, 64, 256, generator=torch.Generator().manual_seed(0)) / 5
    embedding = embedding.to(network.device)
    logits, quality = network.decode(embedding, np.array([[[50.0, 200.0]]]), np.zeros((1, 2), int), (64, 64))
    point = torch.tensor([[[800.0, 200.0]]], device=network.device), torch.ones(1, 1, device=network.device)
    prompt, positions = sam.prompt_encoder(point, None, None)[0], sam.prompt_encoder.get_dense_pe()
    stock = sam.mask_decoder(embedding.permute(2, 0, 1)[None], positions, prompt, 0, multimask_output=True)
    np.testing.assert_allclose(logits, stock[0].cpu(), atol=0.01)
    np.testing.assert_allclose(quality, stock[1].cpu(), atol=0.001)


def test_fused_attention_is_the_stock_attention():
    torch.manual_seed(0)
    stock = Attention(32, 4, use_rel_pos=True, input_size=(18, 18)).requires_grad_(False)
    stock.rel_pos_h.normal_(), stock.rel_pos_w.normal_()
    x = torch.randn(2, 18, 18, 32)
    torch.testing.assert_close(FusedAttention(stock)(x), stock(x))


class ExactNetwork:
    """In SAM's place: answers a point with the piece of even grey that it is in, cut off by the window."""

    def embed(self, rgb, progress):
        rows, columns = (np.indices((256, 256)) + 0.5) * max(rgb.shape) / 256
        grey = ndimage.map_coordinates(rgb[..., 0], [rows - 0.5, columns - 0.5], order=0, mode="nearest")
        return ndimage.label(grey < 128)[0]

    def decode(self, pieces, points, corners, window):
        logits = np.full((len(points), 3, 4 * window[0], 4 * window[1]), -8, np.float32)
        for answer, (row, column), (top, left) in zip(logits, points[:, 0].astype(int), 4 * corners, strict=True):
            seen = pieces[top : top + answer.shape[1], left : left + answer.shape[2]]
            answer[:, (seen == pieces[row, column]) & (seen > 0)] = 8
        return logits, np.ones((len(points), 3), np.float32)


@pytest.mark.parametrize("settings", [{}, {"tiles": 2}, {"tiles": 3, "prompts": "adaptive", "points_per_side": 8}])
def test_each_object_is_found_once_whatever_windows_and_seams_it_crosses(settings):
    truth = np.zeros((600, 900), np.int32)
    rows, columns = np.indices(truth.shape)
    for label, (row, column, radius) in enumerate([(300, 450, 30), (80, 450, 50), (330, 200, 170), (0, 899, 60)], 1):
        truth[np.hypot(rows - row, columns - column) < radius] = label
    rgb = Micrograph(np.where(truth > 0, 40, 200).astype(np.uint8)).rgb
    found = generate_masks(ExactNetwork(), rgb, SamSettings(**settings))
    assert len(found) == 4
    assert min(max(mask.iou(each) for each in found) for mask in masks_of(truth)) > 0.98


def test_masks_become_grains_without_their_clusters_and_pits():
    labels = squares(40).labels
    gapped = labels * (ndimage.maximum_filter(labels, 3) == ndimage.minimum_filter(labels, 3))
    pit = np.zeros(labels.shape, bool)
    pit[78:81, 78:81] = True
    excluded = np.zeros(labels.shape, bool)
    excluded[-10:] = True
    masks = [*masks_of(gapped), cropped(np.isin(labels, [11, 12])), cropped(labels > 0), cropped(pit)]
    grain_map = grains_from_masks(masks, Micrograph(np.zeros(labels.shape, np.uint8), excluded=excluded))
    assert len(np.unique(grain_map.labels[~excluded])) == labels.max()
    assert np.array_equal(grain_map.classes, np.where(excluded, PixelClass.EXCLUDED, PixelClass.GRAIN))


def test_fine_particles_that_sam_missed_are_flagged():
    pixels, _ = dispersion()
    every, specimen = list(masks_of(ndimage.label(pixels < 140)[0])), np.ones(pixels.shape, bool)
    assert _missed_particles(every, pixels, specimen) == ()
    assert "SAM outlined only 2" in _missed_particles(every[:500], pixels, specimen)[0]
    assert _missed_particles(every[:1500], pixels, specimen)


@pytest.mark.parametrize("name", ["other.safetensors", "other.pth"])
def test_other_files_are_not_taken_for_sam(tmp_path, name):
    torch.save({"weight": torch.zeros(3)}, tmp_path / name)
    with pytest.raises(GrainlibError, match=f"{name} does not hold the weights of SAM"):
        read_network(tmp_path / name)


def test_a_wrong_setting_is_named():
    with pytest.raises(GrainlibError, match="SAM's setting tiles"):
        load_model("matsam", tiles=0)
