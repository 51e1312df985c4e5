"""A field's regions are found once, by a job, and kept for every recipe with the same region settings."""

from collections.abc import Sequence
from functools import cached_property, partial

from grainlib import __version__
from grainlib.errors import GrainlibError
from grainlib.lab.fields import get_field, load_micrograph
from grainlib.lab.job_context import JobContext
from grainlib.lab.jobs import Queue, list_jobs, start_job
from grainlib.lab.revisions import current_revision
from grainlib.measure.statistics import count_of
from grainlib.progress import Progress, part_of
from grainlib.segment.region_finder import RegionFinder
from grainlib.segment.region_settings import RegionSettings
from grainlib.segment.regions import Regions
from grainlib.store.database import Store
from grainlib.store.derived import find_derived, keep_derived, signature
from grainlib.store.records import Field, Job, Revision, User

_SAM_SECONDS_PER_TILE = {"base": 6.0, "large": 14.0, "huge": 25.0}
_SECONDS_PER_MEGAPIXEL = 0.4


def regions_file(store: Store, field: Field, revision: Revision, settings: RegionSettings) -> str | None:
    """The hash of the file that holds these regions, if they have been found."""
    return find_derived(store, _key(field, revision, settings))


def load_regions(store: Store, sha256: str) -> Regions:
    return Regions.from_bytes(store.files.get(sha256))


def estimate_s(fields: Sequence[Field], settings: RegionSettings) -> float:
    """How long finding regions takes on two CPU cores."""
    sam = settings.sam
    sam_s = _SAM_SECONDS_PER_TILE[sam.size] * (1 + sam.tiles**2 * (sam.tiles > 1)) if sam else 0
    return sum(sam_s + _SECONDS_PER_MEGAPIXEL * field.width * field.height / 1e6 for field in fields)


def start_finding(store: Store, user: User, fields: Sequence[Field], settings: RegionSettings) -> Job:
    return start_job(
        store,
        user,
        "regions",
        f"Regions of {count_of(len(fields), 'field')}",
        {"field_ids": [field.id for field in fields], "settings": settings.model_dump(mode="json")},
        queue=Queue.SLOW if settings.sam else Queue.QUICK,
        estimate_s=estimate_s(fields, settings),
    )


def latest_job(store: Store, fields: Sequence[Field], settings: RegionSettings) -> Job | None:
    """The most recent job for these regions of any of these fields, whoever started it."""
    wanted, field_ids = settings.model_dump(mode="json"), {field.id for field in fields}
    for job in list_jobs(store, kind="regions"):
        if job.arguments["settings"] == wanted and field_ids.intersection(job.arguments["field_ids"]):
            return job
    return None


def run(job: JobContext) -> None:
    source = RegionSource(job, RegionSettings.model_validate(job.arguments["settings"]))
    field_ids, failures = job.arguments["field_ids"], []
    for done, field_id in enumerate(field_ids):
        field = get_field(job.store, field_id)
        progress = part_of(job.progress, done / len(field_ids), (done + 1) / len(field_ids))
        try:
            job.step(f"field {field_id}", partial(source.file_of, field, progress))
        except GrainlibError as error:
            failures.append(f"{field.name}: {error}")
    if failures:
        raise GrainlibError(failures[0])


class RegionSource:
    """Gives a job stored regions, and loads SAM only when some are missing."""

    def __init__(self, job: JobContext, settings: RegionSettings) -> None:
        self._job, self._settings = job, settings
        self._loading_error: GrainlibError | None = None

    def file_of(self, field: Field, progress: Progress) -> str:
        store = self._job.store
        revision = current_revision(store, field.id)
        if not (sha256 := regions_file(store, field, revision, self._settings)):
            sha256 = store.files.put(self._finder.find(load_micrograph(store, field, revision), progress).to_bytes())
            keep_derived(store, _key(field, revision, self._settings), sha256)
        return sha256

    @cached_property
    def _finder(self) -> RegionFinder:
        # A download that has failed is not waited for again with each field.
        if self._loading_error is None:
            try:
                return RegionFinder(self._settings, progress=self._report)
            except GrainlibError as error:
                self._loading_error = error
        raise self._loading_error

    def _report(self, share_done: float, activity: str) -> None:
        self._job.progress(0, f"{activity}: {share_done:.0%}")


def _key(field: Field, revision: Revision, settings: RegionSettings) -> str:
    return signature("regions", __version__, field.file_sha256, field.page, revision.exclusions, settings)
