"""Following the jobs that a page starts."""

from collections.abc import Callable

import streamlit as st

from grainlib.lab import jobs
from grainlib.store.records import Job, JobState
from grainlib.ui.job_progress import show_job
from grainlib.ui.pickers import choose
from grainlib.ui.session import current_store


def show_jobs(kind: str, made: str, choice: str, details: Callable[[Job], object] | None = None) -> None:
    """The team's unfinished jobs of one kind, and why the last one failed if it did.

    When one that this tab watched is done, the picker `choice` turns to the id that it published as `made`.
    """
    store = current_store()
    watched: set[int] = st.session_state.setdefault(f"watched:{kind}", set())
    recent = jobs.list_jobs(store, kind=kind, limit=10)
    for job in reversed(recent):
        if not job.is_finished:
            watched.add(job.id)
        elif job.id in watched:
            watched.remove(job.id)
            if job.state == JobState.DONE:
                choose(choice, job.output[made])
        if not job.is_finished or job is recent[0]:
            show_job(job, details)
