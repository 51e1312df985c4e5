import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from grainlib.lab import accounts, grain_runs, reports, results, revisions, runs, samples
from grainlib.lab.access import local_user, operator
from grainlib.segment.phase_map import PhaseMap
from grainlib.store.database import open_store
from grainlib.store.records import Kind, Limit, Role, Verdict
from grainlib.store.tables import segmentations
from tests.lab.fixtures import DRAWN, PASSWORD, add_sample, add_segmented_field


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAINLIB_DATA", str(tmp_path))
    return open_store()


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label.replace("\\", "") == label)


def test_a_run_spares_what_people_have_worked_on_unless_told(store):
    user = local_user()
    bar, signed = add_sample(store, user), add_sample(store, user, "Signed")
    imported, corrected, accepted, _ = (add_segmented_field(store, user, bar, seed=seed) for seed in range(4))
    add_segmented_field(store, user, signed, seed=4)
    run_id = add_run(store, user, corrected.field_id)
    with store.writing() as connection:
        connection.execute(
            segmentations.update().where(segmentations.c.field_id != imported.field_id).values(run_id=run_id)
        )
    revisions.edit_map(store, user, corrected, revisions.load_grain_map(store, corrected), "Corrected")
    accepted = revisions.set_verdict(store, user, accepted, Verdict.ACCEPTED)
    results.approve(store, user, results.current_result(store, signed.id).id)

    def script():
        import streamlit as st

        from grainlib.store.records import Kind
        from grainlib.ui.run_scope import fields_of_dataset, spare_checked

        st.text(", ".join(field.name for field in spare_checked(fields_of_dataset(1), Kind.GRAINS)))

    page = AppTest.from_function(script, default_timeout=60).run()
    assert page.text[0].value == "field 4.png"
    assert page.checkbox[0].check().run().text[0].value.count("field") == 5
    revisions.edit_map(store, user, accepted, revisions.load_grain_map(store, accepted), "Corrected since the tick")
    assert page.run().text[0].value == "field 4.png"


def add_run(store, user, field_id):
    return runs.runs_of_job(store, grain_runs.start_grain_run(store, user, [field_id]).id)[0].id


def test_details_take_limits_on_a_phase_and_rename_the_dataset(store):
    user, classes = local_user(), np.zeros((240, 320), np.uint8)
    classes[:12] = 1
    sample = add_sample(store, user, limits=[Limit("G", 5)])
    for seed in range(2):
        revision = add_segmented_field(store, user, sample, seed=seed)
        revisions.import_map(store, user, revision, PhaseMap(classes, ("matrix", "pores")), DRAWN, "Imported")

    def script():
        from grainlib.lab import samples
        from grainlib.ui.session import current_store
        from grainlib.ui.upload.sample_forms import show_details_dialog

        show_details_dialog(samples.get_dataset(current_store(), 1), samples.get_sample(current_store(), 1))

    page = AppTest.from_function(script, default_timeout=60).run()
    labelled(page.number_input, "Highest % of pores allowed").set_value(2)
    labelled(page.button, "Save details").click().run()
    labelled(page.text_input, "Dataset name").set_value("Castings")
    labelled(page.button, "Save the dataset").click().run()
    assert samples.get_dataset(store, sample.dataset_id).name == "Castings"
    verdicts = [
        words for kind in Kind for _, words in reports.verdicts_of(results.current_result(store, sample.id, kind))
    ]
    assert verdicts == ["Pass: G must be at least 5", "Fail: pores must be at most 2 %"]


def test_a_refused_account_keeps_its_name_and_role(store):
    def script():
        from grainlib.lab.access import operator
        from grainlib.ui.account_forms import team

        team(operator())

    accounts.add_user(store, operator(), "First", PASSWORD, Role.ADMIN)
    page = AppTest.from_function(script, default_timeout=60).run()
    labelled(page.text_input, "Name").set_value("Guest")
    labelled(page.selectbox, "Role").set_value("viewer")
    for password in ("short", PASSWORD):
        assert not any(
            form.proto.form.clear_on_submit for form in page.get("form") if "add_user" in form.proto.form.form_id
        )
        labelled(page.text_input, "First password").set_value(password)
        labelled(page.button, "Add the account").click().run()
    assert {user.name: user.role for user in accounts.list_users(store)}["Guest"] == Role.VIEWER
    assert labelled(page.text_input, "Name").value == ""
