"""Finding grains with one of the registry's models, or with one that the lab has trained."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from grainlib.errors import GrainlibError
from grainlib.lab.cellpose_runs import from_stored_flows, rederiving_s_per_megapixel
from grainlib.lab.job_context import JobContext
from grainlib.lab.runs import RunPlan, segment_fields, start_runs
from grainlib.lab.trained_models import get_model
from grainlib.progress import Progress, silent
from grainlib.segment.cellpose_settings import CellposeSettings
from grainlib.segment.model_files import CELLPOSE_SAM
from grainlib.segment.registry import DEFAULT_MODEL, MODELS, GrainModel, load_model
from grainlib.store.database import Store
from grainlib.store.records import Job, Kind, TrainedModel, User

_MODELS_KEPT_LOADED = 2
_loaded: dict[tuple[object, ...], GrainModel] = {}


def plan_grain_run(
    model: str | TrainedModel = DEFAULT_MODEL, parameters: Mapping[str, float | str] | None = None
) -> RunPlan:
    name, architecture = (model, model) if isinstance(model, str) else (model.name, model.architecture)
    if architecture not in MODELS:
        raise GrainlibError(f"There is no model called {architecture!r}. Choose one of: {', '.join(MODELS)}.")
    return RunPlan(
        "grains",
        MODELS[architecture].cpu_seconds_per_megapixel,
        Kind.GRAINS,
        name,
        dict(parameters or {}),
        trained_model_id=None if isinstance(model, str) else model.id,
    )


def start_grain_run(
    store: Store,
    user: User,
    field_ids: Iterable[int],
    model: str | TrainedModel = DEFAULT_MODEL,
    parameters: Mapping[str, float | str] | None = None,
) -> Job:
    plan, field_ids = plan_grain_run(model, parameters), list(field_ids)
    name, sha256 = (model, None) if isinstance(model, str) else (model.architecture, model.weights_sha256)
    if name == CELLPOSE_SAM:
        quicker = rederiving_s_per_megapixel(store, field_ids, sha256, CellposeSettings.of(plan.parameters))
        plan = replace(plan, seconds_per_megapixel=quicker or plan.seconds_per_megapixel)
    return start_runs(store, user, plan, field_ids)


def run(job: JobContext) -> None:
    name, sha256, parameters = job.arguments["model"], None, job.arguments["parameters"]
    if trained_model_id := job.arguments["trained_model_id"]:
        trained = get_model(job.store, trained_model_id)
        name, sha256 = trained.architecture, trained.weights_sha256

    def load() -> GrainModel:
        weights = job.store.files.verified_path(sha256) if sha256 else None
        model = warm_model(name, weights, lambda _, activity: job.progress(0, activity), **parameters)
        job.publish(device=model.record.device)
        return model

    if name == CELLPOSE_SAM:
        settings = CellposeSettings.of(parameters)
        if not rederiving_s_per_megapixel(job.store, job.arguments["field_ids"], sha256, settings):
            load()  # A download that fails ends the job at once, and not field by field.
        segment_fields(job, from_stored_flows(job.store, load, sha256, settings))
    else:
        model = load()
        segment_fields(job, lambda _, micrograph, progress: (model.segment(micrograph, progress), model.record))


def warm_model(
    name: str = DEFAULT_MODEL, weights: Path | None = None, progress: Progress = silent, **parameters: float | str
) -> GrainModel:
    """`load_model`, with the last two kept loaded for the worker's next jobs."""
    key = (name, weights, *sorted(parameters.items()))
    if key not in _loaded and len(_loaded) == _MODELS_KEPT_LOADED:
        del _loaded[next(iter(_loaded))]
    _loaded[key] = _loaded.pop(key) if key in _loaded else load_model(name, weights, progress, **parameters)
    return _loaded[key]
