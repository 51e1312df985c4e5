"""The team's models: those trained here, and weights uploaded from elsewhere."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from grainlib.errors import GrainlibError
from grainlib.lab.access import require
from grainlib.lab.job_context import JobContext
from grainlib.lab.jobs import Queue, start_job
from grainlib.learn.outcome import Outcome
from grainlib.segment.model_files import PHASE_UNET, UNET, kind_of_weights
from grainlib.segment.registry import MODELS, load_model
from grainlib.store.database import Store, insert
from grainlib.store.records import Job, Kind, TrainedModel, User
from grainlib.store.tables import trained_models
from grainlib.store.text import clean_name, fold

_OUTCOME = TypeAdapter(Outcome)


def list_models(store: Store, kind: Kind | None = None) -> list[TrainedModel]:
    """Newest first."""
    kept = trained_models.select().where(trained_models.c.binned_at.is_(None)).order_by(trained_models.c.id.desc())
    return store.all(TrainedModel, kept.where(trained_models.c.kind == kind) if kind else kept)


def get_model(store: Store, model_id: int) -> TrainedModel:
    return store.get(TrainedModel, trained_models, model_id)


def weights_of(store: Store, model: TrainedModel) -> Path:
    return store.files.verified_path(model.weights_sha256)


def outcome_of(model: TrainedModel) -> Outcome:
    """Its data, scores and loss curve. An uploaded model's are empty."""
    return _OUTCOME.validate_python(model.scores)


def pictures_learned(model: TrainedModel) -> set[str]:
    """The `picture_key` of each field that it, or a model that it came from, has trained on."""
    return set(model.data.get("pictures_learned", ()))


def free_name(store: Store, name: str) -> str:
    """`name`, cleaned, unless a model has it already."""
    name = clean_name(name, "model")
    if fold(name) in {*MODELS, *(fold(model.name) for model in list_models(store))}:
        raise GrainlibError(f"There is already a model called {name}. Choose another name.")
    return name


def upload_model(store: Store, user: User, name: str, content: bytes, file_name: str) -> Job:
    """The model joins the list once a worker has loaded it. Loading reads only numbers, and runs no code."""
    require(store, user)
    name = free_name(store, name)
    with store.files.scratch(content) as path:
        holds = kind_of_weights(path, file_name)
    if holds not in (*MODELS, PHASE_UNET):
        raise GrainlibError(f"{file_name} holds a kind of model that this version of grainlib does not know.")
    arguments = {"name": name, "holds": holds, "file_name": file_name, "sha256": store.files.put(content)}
    return start_job(store, user, "upload model", f"Checking {file_name}", arguments, queue=Queue.SLOW)


def check_upload(job: JobContext) -> None:
    holds, sha256, file_name = (job.arguments[key] for key in ("holds", "sha256", "file_name"))

    def check() -> int:
        from grainlib.segment.unet import load_phase_model

        path = job.store.files.path(sha256)
        try:
            load_phase_model(path) if holds == PHASE_UNET else load_model(holds, path)
        except GrainlibError as error:
            raise GrainlibError(str(error).replace(sha256, file_name)) from error
        kind, architecture = (Kind.PHASES, UNET) if holds == PHASE_UNET else (Kind.GRAINS, holds)
        return add_model(
            job, kind, architecture, sha256, None, {"file_name": file_name}, Outcome((), (), None, None, ())
        )

    job.publish(model_id=job.step("check", check))


def add_model(
    job: JobContext,
    kind: Kind,
    architecture: str,
    weights_sha256: str,
    parent: str | None,
    data: Mapping[str, Any],
    outcome: Outcome,
) -> int:
    """List what a job has made, once however often it is tried. A name that was taken meanwhile gets a number."""
    with job.store.writing() as connection:
        job.update(connection)
        if model_id := connection.scalar(sa.select(trained_models.c.id).filter_by(job_id=job.job.id)):
            return int(model_id)
        name = job.arguments["name"]
        while connection.scalar(sa.select(trained_models.c.id).filter_by(name=name, binned_at=None)):
            name += f" ({job.job.id})"
        described = {"name": name, "kind": kind, "architecture": architecture, "parent": parent}
        made = {"weights_sha256": weights_sha256, "data": data, "scores": asdict(outcome), "job_id": job.job.id}
        return insert(connection, trained_models, **described, **made, created_by=job.author)
