"""The drop zones, and the report on what was dropped."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, cast

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from grainlib.images.formats import MAX_FILE_BYTES
from grainlib.lab import uploads
from grainlib.lab.uploads import Files, Intake, Stack
from grainlib.measure.statistics import first_few
from grainlib.store.records import Sample
from grainlib.ui.pickers import choose, chosen
from grainlib.ui.problems import show_error, showing_errors
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import counted, escape
from grainlib.ui.upload.sample_forms import choose_sample

_NAMES_SHOWN = 8


@dataclass
class _Zone:
    generation: int = 0
    waiting: list[UploadedFile] = field(default_factory=list)
    """Arrived, and kept until they are stored: any use of Streamlit may be where a click interrupts a run."""


def show_file_drop(sample: Sample) -> None:
    def take(files: Files, intake: Intake) -> None:
        uploads.add_files(current_store(), current_user(), sample.id, files, intake)
        if intake.added:
            choose("field", intake.added[0].id)

    # A zone for each sample, or files still on their way would go to whichever is shown when they arrive.
    label = "Drop TIFF, PNG, JPEG or BMP files, and any text files saved with them"
    _drop_zone(f"files-{sample.id}", label, True, take)


def show_folder_drop(dataset_name: str | None) -> None:
    def take(files: Files, intake: Intake) -> None:
        if made := uploads.add_tree(current_store(), current_user(), files, dataset_name, intake):
            choose_sample(made[0])

    _drop_zone("folder", "Drop a folder. Each folder of images in it becomes a sample", "directory", take)


def show_intake() -> None:
    """Report on the last drop until another sample is chosen, and ask about stacks until they are answered."""
    if "upload:intake" in st.session_state:
        st.session_state["upload:report"] = {chosen("sample"): st.session_state.pop("upload:intake")}
    intake: Intake = st.session_state.get("upload:report", {}).get(chosen("sample"), Intake())
    stacks: list[Stack] = st.session_state.setdefault("upload:stacks", [])
    stacks += [stack for stack in intake.stacks if stack not in stacks]
    intake.stacks.clear()
    if intake.added:
        sample_count = len({added.sample_id for added in intake.added})
        where = f" in {sample_count} samples" if sample_count > 1 else ""
        st.success(f"Stored {counted(len(intake.added), 'field')}{where}.", icon=":material/check:")
    if intake.repeated:
        st.info(escape(f"Already stored: {first_few(intake.repeated, _NAMES_SHOWN)}."))
    if intake.passed_over:
        names = first_few(intake.passed_over, _NAMES_SHOWN)
        st.info(escape(f"Passed over, as neither an image nor an image's text file: {names}."))
    for problem in intake.problems:
        show_error(problem)
    if stacks:
        _ask_for_pages(stacks)


def release_uploads(*files: UploadedFile) -> None:
    """Emptying an uploader frees nothing: Streamlit keeps a session's files until long after its tab closes."""
    if context := get_script_run_ctx():
        held = cast(MemoryUploadedFileManager, context.uploaded_file_mgr)
        for file in files:
            held.remove_file(context.session_id, file.file_id)


def _drop_zone(key: str, label: str, accept: Literal[True, "directory"], take: Callable[[Files, Intake], None]) -> None:
    """An empty zone replaces a full one before its files are stored, so that more can be dropped meanwhile."""
    zone: _Zone = st.session_state.setdefault(f"upload:zone:{key}", _Zone())
    if arrived := st.session_state.get(f"{key}-{zone.generation}"):
        zone.generation += 1
        zone.waiting += [file for file in arrived if isinstance(file, UploadedFile)]
    st.file_uploader(
        label,
        accept_multiple_files=accept,
        key=f"{key}-{zone.generation}",
        max_upload_size=MAX_FILE_BYTES // 2**20,
        disabled=not may(),
    )
    if not zone.waiting:
        return
    intake = st.session_state.setdefault("upload:intake", Intake())
    with st.spinner(f"Storing {counted(len(zone.waiting), 'file')}"):
        dropped, zone.waiting = zone.waiting, []
        try:
            take([(file.name, file.getvalue()) for file in dropped], intake)
        finally:
            release_uploads(*dropped)
    st.rerun()


def _ask_for_pages(stacks: list[Stack]) -> None:
    stack = stacks[0]
    with st.container(border=True):
        st.markdown(f"**{escape(stack.name)}** is a stack of {stack.pages} images. Which do you want?")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            page = st.number_input("Page", 1, stack.pages, key=f"page:{stack.file_sha256}", width=110)
            one, every = st.button("This page"), st.button("Each as a field")
        if one or every or st.button("Leave it out", type="tertiary"):
            intake = Intake()
            with showing_errors():
                pages = range(stack.pages) if every else [page - 1] if one else []
                uploads.add_pages(current_store(), current_user(), stack, pages, intake)
                stacks.remove(stack)
                st.session_state["upload:intake"] = intake
                st.rerun()
