"""A job's progress, with a button that cancels it."""

from collections.abc import Callable

import streamlit as st

from grainlib.lab import jobs, runs
from grainlib.store.records import Job, JobState, Kind
from grainlib.ui.problems import show_error
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import duration, escape

_POLL_S = 0.5


def show_job(job: Job, details: Callable[[Job], object] | None = None) -> None:
    """Follow a job, and rerun the page when it ends. Of an ended job, only a failure or cancellation is shown.

    `details` draws more under the bar at every poll, such as a loss curve.
    """
    if job.state == JobState.FAILED:
        show_error(f"{job.title} failed: {job.error}")
    elif job.state == JobState.CANCELLED:
        st.info(escape(f"{job.title}: {job.activity}."))
    elif not job.is_finished:
        _follow(job.id, details)


def show_runs_under_way(sample_id: int, kind: Kind) -> bool:
    """Follow the sample's unfinished runs, whoever started them. Returns whether there are any."""
    store = current_store()
    its_jobs = [
        jobs.get_job(store, run.job_id) for run in runs.list_runs(store, sample_id, kind, 5) if not run.result_id
    ]
    under_way = [job for job in its_jobs if not job.is_finished]
    for job in under_way:
        show_job(job)
    return bool(under_way)


@st.fragment(run_every=_POLL_S)
def _follow(job_id: int, details: Callable[[Job], object] | None) -> None:
    job = jobs.get_job(current_store(), job_id)
    if job.is_finished:
        st.rerun()
    words = [job.title, "Waiting its turn" if job.state == JobState.WAITING else job.activity]
    if seconds := jobs.seconds_left(job):
        words.append(f"about {duration(seconds)} left")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(min(1.0, job.share_done), escape(" · ".join(filter(None, words))))
        if st.button("Cancel", key=f"cancel:{job_id}", disabled=not may()):
            jobs.cancel_job(current_store(), current_user(), job_id)
            st.rerun()
    if details:
        details(job)
