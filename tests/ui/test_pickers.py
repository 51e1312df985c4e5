import pytest
from streamlit.testing.v1 import AppTest

from grainlib.lab import bin, fields
from grainlib.lab.access import local_user
from grainlib.store.database import open_store
from tests.lab.fixtures import add_sample, add_segmented_field


def script():
    import streamlit as st

    from grainlib.lab.fields import list_fields
    from grainlib.ui import pickers
    from grainlib.ui.session import current_store

    field = pickers.pick_field(list_fields(current_store(), pickers.pick_sample().id))
    if st.button("Change it", "change"):
        st.session_state["changed"] = field.id


@pytest.mark.parametrize("deleted", ["sample", "field"])
def test_a_click_never_falls_on_another_when_what_was_shown_has_been_deleted(tmp_path, monkeypatch, deleted):
    monkeypatch.setenv("GRAINLIB_DATA", str(tmp_path))
    monkeypatch.setattr("grainlib.ui.pickers.link_to", lambda *_, **__: None)
    store, user = open_store(), local_user()
    for name in ("Other", "Shown"):
        sample = add_sample(store, user, name)
        field_ids = [add_segmented_field(store, user, sample, seed=seed).field_id for seed in range(2)]
    page = AppTest.from_function(script, default_timeout=60).run()
    assert page.button("change").click().run().session_state["changed"] == field_ids[0]

    bin.move_to_bin(store, user, sample if deleted == "sample" else fields.get_field(store, field_ids[0]))
    assert page.button("change").click().run().session_state["changed"] == field_ids[0]
    assert "is in the bin" in (page.info or page.toast)[0].value
