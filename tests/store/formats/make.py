"""Keep a small store of the present format, made from generated micrographs: `python -m tests.store.formats.make`.

Run it once for each format that is released, and never again for that one. Note the G that it prints in
tests/store/test_formats.py.
"""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from grainlib.images.box import Box
from grainlib.images.calibration import Calibration
from grainlib.lab import accounts, bin, fields, grain_runs, microscopes, results, revisions, settings
from grainlib.lab.access import Operator
from grainlib.lab.worker import run_pending
from grainlib.learn.generate import generate_micrograph
from grainlib.measure.manual import Clicks
from grainlib.segment.phase_map import PhaseMap
from grainlib.store.database import Store
from grainlib.store.migrate import FORMAT
from grainlib.store.records import Kind, Limit, Role, Verdict
from tests.lab.fixtures import DRAWN, PASSWORD, add_sample, png

SHAPE = (160, 200)


def fill(store):
    approver = accounts.add_user(store, Operator("operator", Role.ADMIN), "approver", PASSWORD, Role.ADMIN)
    analyst = accounts.add_user(store, approver, "analyst", PASSWORD)
    settings.set_lab_name(store, approver, "Example lab")
    microscopes.save_microscope(store, analyst, "Upright", "10×", 1.0, *SHAPE[::-1])
    sample = add_sample(store, analyst, "γ bar", lot="007", tags={"anneal °C": "1050"}, limits=[Limit("G", 5.0)])
    bin.move_to_bin(store, analyst, add_sample(store, analyst, "Mistake"))

    pictures = [png(generate_micrograph(seed, SHAPE, 20, "example")[0].grey) for seed in (0, 1)]
    ids = [
        fields.add_field(store, analyst, sample.id, each, f"{n}.png", generated=True)[0].id
        for n, each in enumerate(pictures)
    ]
    revisions.set_scale_of_fields(store, analyst, ids, Calibration(1.0))
    grain_runs.start_grain_run(store, analyst, ids)
    run_pending(store)

    for field_id, percent in zip(ids, (20, 30), strict=True):
        revision = revisions.current_revision(store, field_id)
        revision = revisions.set_exclusions(store, analyst, revision, [Box(0, 150, 200, 160)])
        revision = revisions.set_manual_count(store, analyst, revision, Clicks((80, 100), 20, ((80, 100),)))
        bands = PhaseMap((np.indices(SHAPE)[1] < 2 * percent).astype(np.uint8), ("ferrite", "pearlite"))
        revision = revisions.import_map(store, analyst, revision, bands, DRAWN, "Imported")
        revisions.set_verdict(store, analyst, revision, Verdict.ACCEPTED)
    for kind in Kind:
        print(results.approve(store, approver, results.current_result(store, sample.id, kind).id).estimates)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with closing(Store(Path(folder))) as store:
            fill(store)
        print(shutil.make_archive(str(Path(__file__).with_name(FORMAT)), "zip", folder))
