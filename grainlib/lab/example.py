"""A generated sample, so that a first result needs no files."""

import io

from PIL import Image

from grainlib.images.calibration import Calibration, ScaleSource
from grainlib.lab.fields import add_field, list_fields
from grainlib.lab.grain_runs import start_grain_run
from grainlib.lab.revisions import current_revisions, set_scale_of_fields
from grainlib.lab.samples import ensure_dataset, ensure_sample
from grainlib.learn.generate import generate_micrograph
from grainlib.store.database import Store
from grainlib.store.records import Sample, User

_FIELD_COUNT = 5
_SCALE = Calibration(0.5, ScaleSource.TYPED, "nominal, for generated images")


def load_example(store: Store, user: User) -> Sample:
    """Add the example if it is not there, and start the default model on any of its fields that lack grains."""
    dataset = ensure_dataset(store, user, "Example (generated)", "Drawn by grainlib. No real specimen.")
    sample = ensure_sample(store, user, dataset.id, "Generated steel")
    present = {field.name for field in list_fields(store, sample.id)}
    for number in range(1, _FIELD_COUNT + 1):
        if (name := f"generated-{number}.png") not in present:
            picture = io.BytesIO()
            Image.fromarray(generate_micrograph(number)[0].pixels).save(picture, "PNG", compress_level=1)
            add_field(store, user, sample.id, picture.getvalue(), name, generated=True)
    states = current_revisions(store, sample.id)
    generated = [field.id for field in list_fields(store, sample.id) if field.generated]
    set_scale_of_fields(store, user, [number for number in generated if not states[number].calibration], _SCALE)
    if waiting := [number for number in generated if not states[number].grains]:
        start_grain_run(store, user, waiting)
    return sample
