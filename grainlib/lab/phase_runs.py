"""Finding phases with a recipe, or with a model that the lab has trained."""

from collections.abc import Iterable, Sequence

from grainlib.images.micrograph import Micrograph
from grainlib.lab.job_context import JobContext
from grainlib.lab.recipes import RecipeChoice, recipe_of, title_of
from grainlib.lab.regions import RegionSource, estimate_s, load_regions, regions_file
from grainlib.lab.revisions import current_revision
from grainlib.lab.runs import RunPlan, Segmenter, segment_fields, start_runs
from grainlib.lab.trained_models import get_model, weights_of
from grainlib.progress import Progress
from grainlib.rules.phases import apply_recipe
from grainlib.rules.recipe import recipe_from_table
from grainlib.rules.recipe_files import recipe_toml
from grainlib.rules.sorting import require_scale
from grainlib.segment.phase_map import PhaseMap
from grainlib.segment.registry import ModelRecord
from grainlib.store.database import Store
from grainlib.store.records import Field, Job, Kind, TrainedModel, User

_SECONDS_PER_MEGAPIXEL = 0.3


def plan_phase_run(store: Store, fields: Sequence[Field], method: RecipeChoice | TrainedModel) -> RunPlan:
    """A recipe is copied into the plan, so the run stays as it was if a built-in recipe later changes."""
    if isinstance(method, TrainedModel):
        return RunPlan("phases", _SECONDS_PER_MEGAPIXEL, Kind.PHASES, method.name, trained_model_id=method.id)
    recipe = recipe_of(method)
    lacking = [f for f in fields if not regions_file(store, f, current_revision(store, f.id), recipe.regions)]
    megapixels = sum(field.width * field.height for field in fields) / 1e6
    return RunPlan(
        "phases",
        _SECONDS_PER_MEGAPIXEL + (estimate_s(lacking, recipe.regions) / megapixels if lacking else 0),
        Kind.PHASES,
        title_of(method),
        {"recipe": recipe.to_table()},
        recipe_id=None if isinstance(method, str) else method.id,
    )


def start_phase_run(store: Store, user: User, fields: Iterable[Field], method: RecipeChoice | TrainedModel) -> Job:
    fields = list(fields)
    return start_runs(store, user, plan_phase_run(store, fields, method), [field.id for field in fields])


def run(job: JobContext) -> None:
    segment_fields(job, _by_model(job) if job.arguments["trained_model_id"] else _by_recipe(job))


def _by_recipe(job: JobContext) -> Segmenter:
    recipe = recipe_from_table(job.arguments["parameters"]["recipe"])
    source = RegionSource(job, recipe.regions)

    def segment(field: Field, micrograph: Micrograph, progress: Progress) -> tuple[PhaseMap, ModelRecord]:
        require_scale(recipe, micrograph.calibration)
        regions = load_regions(job.store, source.file_of(field, progress))
        finder = regions.model
        parameters = finder.parameters | {"recipe": recipe_toml(recipe)}
        record = ModelRecord(job.arguments["model"], finder.weights_sha256, finder.device, parameters)
        return apply_recipe(recipe, regions, micrograph.calibration), record

    return segment


def _by_model(job: JobContext) -> Segmenter:
    from grainlib.segment.unet import load_phase_model

    model = load_phase_model(weights_of(job.store, get_model(job.store, job.arguments["trained_model_id"])))
    return lambda _, micrograph, progress: (model.segment(micrograph, progress), model.record)
