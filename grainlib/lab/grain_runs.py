"""Finding grains with one of the registry's models, or with one that the lab has trained."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from grainlib.errors import GrainlibError
from grainlib.lab.job_context import JobContext
from grainlib.lab.runs import RunPlan, segment_fields, start_runs
from grainlib.progress import Progress, silent
from grainlib.segment.registry import DEFAULT_MODEL, MODELS, GrainModel, load_model
from grainlib.store.database import Store
from grainlib.store.records import Job, Kind, TrainedModel, User
from grainlib.store.tables import trained_models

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
    return start_runs(store, user, plan_grain_run(model, parameters), field_ids)


def run(job: JobContext) -> None:
    name, weights = job.arguments["model"], None
    if trained_model_id := job.arguments["trained_model_id"]:
        trained = job.store.get(TrainedModel, trained_models, trained_model_id)
        name, weights = trained.architecture, job.store.files.path(trained.weights_sha256)
    model = warm_model(name, weights, lambda _, activity: job.progress(0, activity), **job.arguments["parameters"])
    job.publish(device=model.record.device)
    segment_fields(job, lambda _, micrograph, progress: (model.segment(micrograph, progress), model.record))


def warm_model(
    name: str = DEFAULT_MODEL, weights: Path | None = None, progress: Progress = silent, **parameters: float | str
) -> GrainModel:
    """`load_model`, with the last two kept loaded for the worker's next jobs."""
    key = (name, weights, *sorted(parameters.items()))
    if key not in _loaded and len(_loaded) == _MODELS_KEPT_LOADED:
        del _loaded[next(iter(_loaded))]
    _loaded[key] = _loaded.pop(key, None) or load_model(name, weights, progress, **parameters)
    return _loaded[key]
