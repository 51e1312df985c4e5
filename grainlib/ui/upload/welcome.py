"""What a new lab sees first."""

import streamlit as st

from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.upload.dropping import show_folder_drop, show_intake
from grainlib.ui.upload.sample_forms import choose_sample, show_new_sample


def show_welcome() -> None:
    st.title("Grain size and phase fractions from your micrographs")
    own, other = st.columns([3, 2], gap="medium")
    with own.container(border=True):
        st.subheader("Start with a sample")
        st.caption("Only the two names are needed. Its micrographs come next.")
        show_new_sample()
    with other.container(border=True):
        st.subheader("No files at hand?")
        st.caption("Five generated micrographs of an etched steel, measured in one click.")
        show_example_button()
    with other.container(border=True):
        st.subheader("Already sorted into folders?")
        show_folder_drop(None)
        show_intake()


def show_example_button() -> None:
    if st.button("Try an example", icon=":material/science:", disabled=not may()):
        from grainlib.lab.example import load_example  # Its generator is slow to import.

        with st.spinner("Generating"):
            sample = load_example(current_store(), current_user())
        choose_sample(sample)
        st.switch_page("pages/grain_size.py", query_params={"sample": str(sample.id)})
