"""What the store holds, as pages see it. Each record has the columns of its table; times are in UTC."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from grainlib.images.box import Box
from grainlib.images.calibration import Calibration
from grainlib.measure.manual import Clicks
from grainlib.segment.registry import ModelRecord

GRAIN_SIZE = "G"
"""The quantity of a grain result. Those of a phase result are the phases' names."""


class Kind(StrEnum):
    """What a run finds and a result measures."""

    GRAINS = "grains"
    PHASES = "phases"


class Role(StrEnum):
    """Each may do all that the ones before it may."""

    VIEWER = "viewer"
    ANALYST = "analyst"
    APPROVER = "approver"
    ADMIN = "admin"


@dataclass(frozen=True)
class User:
    name: str
    role: Role
    id: int | None = None
    """None for someone with no account: see `grainlib.lab.access`."""
    session_sha256: str | None = field(default=None, repr=False)
    """The sign-in that this user acts under; their writes end with it."""

    def may(self, role: Role) -> bool:
        roles = list(Role)
        return roles.index(self.role) >= roles.index(role)


@dataclass(frozen=True, kw_only=True)
class Row:
    id: int
    created_by: str
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class BinnableRow(Row):
    binned_by: str | None
    binned_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class Dataset(BinnableRow):
    name: str
    description: str


@dataclass(frozen=True)
class Limit:
    """A specification: G, or a phase's area in percent, must lie from `low` to `high`. Either may be open."""

    quantity: str = GRAIN_SIZE
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, kw_only=True)
class Sample(BinnableRow):
    dataset_id: int
    name: str
    alloy: str
    lot: str
    treatment: str
    etchant: str
    plane: str
    notes: str
    tags: Mapping[str, str]
    """A plain tag has the value ""; one such as "annealing °C" has a number, as text."""
    limits: tuple[Limit, ...]
    grain_method: Mapping[str, Any]
    """How its G is measured, where that differs from the default: see `grainlib.lab.numbers.GrainMethod`."""


@dataclass(frozen=True, kw_only=True)
class Field(BinnableRow):
    """One micrograph as it was uploaded. All that can change is in its revisions."""

    sample_id: int
    name: str
    file_name: str
    file_sha256: str
    page: int
    """From 0."""
    sidecar: str | None
    generated: bool
    width: int
    height: int
    own_calibration: Calibration | None
    """What the file itself records."""
    square_pixels: bool
    warnings: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width


class Verdict(StrEnum):
    UNREVIEWED = "unreviewed"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Layer:
    """A segmentation with the corrections made to it."""

    segmentation_id: int
    map_sha256: str
    edit_count: int = 0
    accepted: bool = False


@dataclass(frozen=True, kw_only=True)
class Revision(Row):
    """One unchanging state of a field."""

    field_id: int
    number: int
    """From 1, within the field."""
    change: str
    """What made it differ from the one before, in words."""
    undo_to_id: int | None
    redo_to_id: int | None
    calibration: Calibration | None
    scale_conflict: str | None
    """Why there is no calibration, while two scales contradict each other."""
    exclusions: tuple[Box, ...]
    verdict: Verdict
    """The last one given. A rejection holds for the whole field, an acceptance for one map: see `verdict_on`."""
    reason: str
    grains: Layer | None
    phases: Layer | None
    manual_count: Clicks | None

    def layer(self, kind: Kind) -> Layer | None:
        return self.grains if kind == Kind.GRAINS else self.phases

    def verdict_on(self, kind: Kind) -> Verdict:
        if self.verdict == Verdict.REJECTED:
            return Verdict.REJECTED
        return Verdict.ACCEPTED if (layer := self.layer(kind)) and layer.accepted else Verdict.UNREVIEWED


@dataclass(frozen=True, kw_only=True)
class Run(BinnableRow):
    """One model or recipe applied to some fields of one sample. One job may hold the runs of many samples."""

    sample_id: int
    job_id: int
    kind: Kind
    model: str
    """The name of the model or recipe, as shown."""
    parameters: Mapping[str, Any]
    recipe_id: int | None
    trained_model_id: int | None
    field_ids: tuple[int, ...]
    failures: Mapping[int, str]
    """The reason for each field that could not be segmented, by id."""
    result_id: int | None
    """The sample's result as the run left it. None until it ends."""


@dataclass(frozen=True, kw_only=True)
class Segmentation(Row):
    """A map as its model made it, or as it was imported."""

    field_id: int
    run_id: int | None
    kind: Kind
    model: ModelRecord
    map_sha256: str
    version: str


@dataclass(frozen=True)
class Estimate:
    """A result's number for G, or for one phase's area in percent, with its 95 % interval."""

    quantity: str
    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True, kw_only=True)
class Result(Row):
    """The numbers from one revision of each of a sample's fields. Only its approval is ever added to it."""

    sample_id: int
    kind: Kind
    sample: Sample
    """The sample's details as they stood."""
    dataset_name: str
    models: tuple[str, ...]
    """The names of the models or recipes behind its fields; more than one is a mixture."""
    method: Mapping[str, Any]
    estimates: tuple[Estimate, ...]
    field_count: int
    generated: bool
    warnings: tuple[str, ...]
    numbers_sha256: str
    """The file with all the working."""
    inputs_sha256: str
    """Signs all that the numbers depend on."""
    version: str
    replaces_id: int | None
    """The last approved result before this one."""
    is_current: bool
    approved_by: str | None
    approved_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class Microscope(BinnableRow):
    """The scale of one objective, which holds only at this image size."""

    name: str
    objective: str
    um_per_px: float
    width: int
    height: int


@dataclass(frozen=True, kw_only=True)
class SavedRecipe(BinnableRow):
    name: str
    version: int
    toml: str
    note: str


@dataclass(frozen=True, kw_only=True)
class TrainedModel(BinnableRow):
    name: str
    kind: Kind
    architecture: str
    """The loader that reads its weights, such as "grainnet"."""
    weights_sha256: str
    parent: str | None
    """The name of the model that it started from."""
    data: Mapping[str, Any]
    scores: Mapping[str, Any]
    job_id: int | None


@dataclass(frozen=True, kw_only=True)
class Evaluation(BinnableRow):
    name: str
    kind: Kind
    settings: Mapping[str, Any]
    scores: Mapping[str, Any]
    job_id: int | None


class JobState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (JobState.WAITING, JobState.RUNNING)


@dataclass(frozen=True, kw_only=True)
class Job(Row):
    key: str
    """Names it to the queue."""
    kind: str
    queue: str
    title: str
    arguments: Mapping[str, Any]
    state: JobState
    share_done: float
    activity: str
    estimate_s: float | None
    output: Mapping[str, Any]
    """What it has published so far, such as a loss curve or the id of what it made."""
    error: str | None
    worker: str | None
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def is_finished(self) -> bool:
        return self.state not in UNFINISHED


@dataclass(frozen=True)
class Worker:
    name: str
    queue: str
    pid: int
    started_at: datetime
    seen_at: datetime
    device: str | None
    """Where its networks run, such as "cpu". None until it has loaded one."""


@dataclass(frozen=True, kw_only=True)
class LoggedChange(Row):
    change: str


@dataclass(frozen=True)
class LabSettings:
    """What heads every report."""

    name: str = ""
    address: str = ""
    logo_sha256: str | None = None
