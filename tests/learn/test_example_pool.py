import numpy as np
import pytest

from grainlib.learn.example_pool import ExamplePool, supplied
from grainlib.learn.grain_examples import EXAMPLE_PX, PARTS, generated_example


def test_crops_come_from_every_side_with_their_planes_in_step():
    ramp = np.arange(36, dtype=np.float32).reshape(6, 6)
    pool, rng = ExamplePool(lambda *_: [np.dstack([ramp, -ramp])], capacity=5), np.random.default_rng(0)

    crops = np.concatenate([pool.draw(rng, 3, side_px=4).cpu().numpy() for _ in range(60)])

    assert np.array_equal(crops[..., 0], -crops[..., 1])
    slopes = {(crop[1, 0] - crop[0, 0], crop[0, 1] - crop[0, 0]) for crop in crops[..., 0]}
    assert len(slopes) == 8
    assert set(crops[..., 0].min(axis=(1, 2))) == set(ramp[:3, :3].ravel())


@pytest.mark.parametrize("workers", [0, 1])
def test_new_examples_take_the_place_of_old_ones(workers):
    rng, seen = np.random.default_rng(0), set()
    with supplied(generated_example, workers, crops_per_example=1) as supply:
        pool = ExamplePool(supply, capacity=1)
        while len(seen) < 3:
            (example,) = pool.draw(rng, 1, EXAMPLE_PX)
            assert example.shape == (EXAMPLE_PX, EXAMPLE_PX, sum(PARTS))
            seen.add(float(example.max()) + float(example.min()))
