"""The parts of the Admin page."""

import shutil

import streamlit as st

from grainlib import __version__
from grainlib.lab import jobs, supervisor
from grainlib.lab.access import recent_changes
from grainlib.store.records import Job
from grainlib.ui.job_progress import show_job
from grainlib.ui.problems import show_warnings
from grainlib.ui.session import current_store
from grainlib.ui.text import duration, local_time

_MOST_FOLLOWED = 8
_LITTLE_ROOM_GB = 5


def show_jobs() -> None:
    store = current_store()
    st.subheader("Jobs")
    unfinished = jobs.list_jobs(store, unfinished=True, limit=None)[::-1]
    for job in unfinished[:_MOST_FOLLOWED]:
        show_job(job)
    if len(unfinished) > _MOST_FOLLOWED:
        st.caption(f"And {len(unfinished) - _MOST_FOLLOWED} more.")
    if ended := [_job_row(job) for job in jobs.list_jobs(store, limit=100) if job.is_finished]:
        st.dataframe(ended, hide_index=True)
    elif not unfinished:
        st.info("No jobs yet. Runs, training and evaluations are listed here, whoever starts them.")


def show_workers() -> None:
    store = current_store()
    st.subheader("Workers")
    rows = [
        {
            "Worker": worker.name,
            "State": "Ready" if supervisor.is_alive(worker) else f"Silent since {local_time(worker.seen_at)}",
            "Device": worker.device or "",
            "Started": local_time(worker.started_at),
        }
        for worker in supervisor.list_workers(store)
    ]
    st.dataframe(rows, hide_index=True)
    free_gb = shutil.disk_usage(store.folder).free / 1e9
    database = "PostgreSQL" if store.database_url else "SQLite"
    st.caption(
        "The slow and training workers start with their first job. "
        f"grainlib {__version__} on {database}, with {free_gb:.0f} GB free."
    )
    if free_gb < _LITTLE_ROOM_GB:
        show_warnings([f"Only {free_gb:.1f} GB is free on the store's disk. Uploads and runs stop when it is full."])


def show_changes() -> None:
    st.subheader("Changes")
    st.caption("To accounts, sample details, settings and the bin. A field's own are in its revisions.")
    rows = [
        {"When": local_time(each.created_at), "Who": each.created_by, "Change": each.change}
        for each in recent_changes(current_store())
    ]
    if rows:
        st.dataframe(rows, hide_index=True)


def _job_row(job: Job) -> dict[str, str]:
    took = job.started_at and job.finished_at and duration((job.finished_at - job.started_at).total_seconds())
    return {
        "Job": job.title,
        "Started": local_time(job.created_at),
        "By": job.created_by,
        "Took": took or "",
        "Outcome": _outcome(job),
    }


def _outcome(job: Job) -> str:
    if job.error:
        return f"Failed: {job.error}"
    if failures := job.output.get("failures"):
        return f"Done, except {' '.join(failures)}"
    return job.activity or "Done"
