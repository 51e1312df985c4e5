from pathlib import Path

from pytest import approx
from streamlit.testing.v1 import AppTest

from grainlib.images.calibration import Calibration
from grainlib.lab import results, revisions, samples
from grainlib.lab.access import local_user
from grainlib.store.database import open_store
from grainlib.ui.compare import selection
from tests.lab.fixtures import add_sample, add_segmented_field

PAGE = Path(__file__).parents[2] / "pages/compare.py"


def test_the_page_says_which_results_it_does_not_show(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAINLIB_DATA", str(tmp_path))
    monkeypatch.setattr(selection, "MOST_RESULTS", 2)
    store, user = open_store(), local_user()
    for name in ("Oldest", "Measured", "Unscaled"):
        sample = add_sample(store, user, name)
        revision = add_segmented_field(store, user, sample)
        if name == "Unscaled":
            revisions.set_calibration(store, user, revision, None)
        results.current_result(store, sample.id)

    page = AppTest.from_file(PAGE, default_timeout=60).run()
    assert list(page.dataframe[0].value["Sample"]) == ["Measured"]
    cut_short, without_g = (caption.value.replace("\\", "") for caption in page.caption)
    assert cut_short.startswith("These are the newest 2 results")
    assert without_g == "Not shown, as they have no G: Unscaled."


def test_a_change_of_scale_shows_at_once(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAINLIB_DATA", str(tmp_path))
    store, user = open_store(), local_user()
    sample = add_sample(store, user)
    revision = add_segmented_field(store, user, sample)
    results.current_result(store, sample.id)
    revision = revisions.set_calibration(store, user, revision, Calibration(2))
    assert AppTest.from_file(PAGE, default_timeout=60).run().dataframe[0].value["ASTM G"][0] == approx(6.33, abs=0.01)

    revisions.set_calibration(store, user, revision, Calibration(4))
    history = AppTest.from_file(PAGE.with_name("history.py"), default_timeout=60)
    history.query_params["list"] = "Samples"
    assert history.run().dataframe[0].value["Grain size"][0] == "G 4.3"


def test_approved_only_leaves_out_what_is_superseded_and_names_datasets_as_they_are(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAINLIB_DATA", str(tmp_path))
    store, user = open_store(), local_user()
    sample = add_sample(store, user)
    revision = add_segmented_field(store, user, sample)
    for um_per_px in (2, 4):
        revision = revisions.set_calibration(store, user, revision, Calibration(um_per_px))
        results.approve(store, user, results.current_result(store, sample.id).id)
    samples.update_dataset(store, user, sample.dataset_id, "Renamed", "")

    page = AppTest.from_file(PAGE, default_timeout=60).run()
    table = page.selectbox("which").select("Approved only").run().dataframe[0].value
    assert (list(table["ASTM G"]), list(table["Dataset"])) == ([approx(4.33, abs=0.01)], ["Renamed"])
