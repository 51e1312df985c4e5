import io

import numpy as np
import tifffile

from grainlib.lab import samples
from grainlib.lab.example import load_example
from grainlib.lab.fields import list_fields
from grainlib.lab.jobs import list_jobs
from grainlib.lab.revisions import current_revision
from grainlib.lab.uploads import Intake, add_files, add_pages, add_tree
from tests.lab.fixtures import add_sample, png

JEOL = b"$$SM_MICRON_BAR 80\r\n$$SM_MICRON_MARKER 20um\r\n"


def picture(level):
    return png(np.full((20, 30), level, np.uint8))


def take(store, user, sample, *files):
    intake = Intake()
    add_files(store, user, sample.id, files, intake)
    return intake


def scales(store, sample):
    found = [current_revision(store, field.id).calibration for field in list_fields(store, sample.id)]
    return [calibration and calibration.um_per_px for calibration in found]


def test_every_file_is_accounted_for(store, admin):
    sample = add_sample(store, admin)
    files = ("a.png", picture(1)), ("a.png", picture(2)), ("b.png", picture(1)), ("c.png", b""), ("notes.txt", b"x")
    intake = take(store, admin, sample, *files)
    assert [field.name for field in intake.added] == ["a.png", "a.png"]
    assert (intake.repeated, intake.passed_over) == (["b.png (the same as a.png)"], ["notes.txt"])
    assert intake.problems == ["c.png is empty. Copy or export it again."]


def test_a_text_file_may_come_with_its_image_or_later(store, admin):
    sample = add_sample(store, admin)
    take(store, admin, sample, ("a.png", picture(1)), ("a.txt", JEOL), ("b.png", picture(2)))
    assert scales(store, sample) == [0.25, None]
    assert take(store, admin, sample, ("b.txt", JEOL.replace(b"80", b"40"))).passed_over == []
    assert scales(store, sample) == [0.25, 0.5]


def test_a_text_file_that_fits_two_images_calibrates_neither(store, admin):
    sample = add_sample(store, admin)
    take(store, admin, sample, ("a.png", picture(1)), ("a.png", picture(2)), ("a.txt", JEOL))
    assert take(store, admin, sample, ("a.txt", JEOL)).passed_over == ["a.txt"]
    assert scales(store, sample) == [None, None]


def test_a_stack_waits_for_its_pages_to_be_chosen(store, admin):
    sample, saved = add_sample(store, admin), io.BytesIO()
    tifffile.imwrite(saved, np.zeros((5, 20, 30), np.uint8))
    intake = take(store, admin, sample, ("s.tif", saved.getvalue()))
    assert (intake.added, intake.stacks[0].pages) == ([], 5)
    add_pages(store, admin, intake.stacks[0], [3], intake)
    assert [(field.name, field.page) for field in list_fields(store, sample.id)] == [("s.tif (page 4)", 3)]


def test_trees_become_datasets_and_a_lone_folder_joins_the_current_one(store, admin):
    def tree(*names):
        made = add_tree(store, admin, [(name, picture(n)) for n, name in enumerate(names)], "Current", intake)
        return [(samples.get_dataset(store, sample.dataset_id).name, sample.name) for sample in made]

    intake = Intake()
    assert tree("May/A/1.png", "May/A/2.png", "May/B/200x/1.png", "May/docs/a.txt", "May/A/Thumbs.db") == [
        ("May", "A"),
        ("May", "B / 200x"),
    ]
    assert tree("June/A/1.png") == [("June", "A")]
    assert tree("C/1.png") == [("Current", "C")]
    assert (len(intake.added), sorted(intake.passed_over)) == (5, ["May/A/Thumbs.db", "May/docs/a.txt"])


def test_the_example_is_marked_generated_and_made_once(store, admin):
    sample = load_example(store, admin)
    assert load_example(store, admin).id == sample.id
    assert [field.generated for field in list_fields(store, sample.id)] == [True] * 5
    assert (scales(store, sample), len(list_jobs(store))) == ([0.5] * 5, 1)
