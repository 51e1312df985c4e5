"""What a report says besides the numbers: whose it is, what was tested, and how the numbers came about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from grainlib import __version__
from grainlib.segment.registry import ModelRecord


@dataclass(frozen=True)
class Signature:
    name: str
    at: datetime

    def __str__(self) -> str:
        return f"{self.name}, {self.at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


@dataclass(frozen=True)
class Edit:
    field_name: str
    change: str
    by: Signature


@dataclass(frozen=True, kw_only=True)
class Particulars:
    sample_name: str
    reference: str = ""
    """What identifies the report, such as "Result 12"."""
    lab_name: str = ""
    lab_address: str = ""
    logo: bytes | None = None
    details: Sequence[tuple[str, str]] = ()
    """Of the sample: its alloy, lot and so on."""
    limits: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)
    """The lowest and highest allowed for "G", or for a phase's area in percent under its name."""

    models: Sequence[ModelRecord] = ()
    version: str = __version__
    file_hashes: Sequence[tuple[str, str]] = ()
    """Each field's name and the SHA-256 of its original file."""
    edits: Sequence[Edit] = ()
    warnings: Sequence[str] = ()
    """Besides those in the measurements, such as that a field was rejected."""

    measured: Signature | None = None
    changed: Signature | None = None
    """The last change to the sample, if someone else made it."""
    approved: Signature | None = None
    replaces: str = ""
    """The reference of the approved report that this one follows."""
    notices: Sequence[str] = ()
    """What must be read first, such as that it is superseded."""

    @property
    def signatures(self) -> list[tuple[str, str]]:
        return [
            ("Measured by", str(self.measured or "not recorded")),
            *([("Last changed by", str(self.changed))] if self.changed else []),
            ("Approved by", str(self.approved or "not approved")),
            *([("Replaces", self.replaces)] if self.replaces else []),
        ]

    @property
    def software(self) -> list[tuple[str, str]]:
        return [
            *(("Model or recipe", _describe(model)) for model in self.models),
            ("Software", f"grainlib {self.version}"),
        ]

    @property
    def listings(self) -> list[tuple[str, str]]:
        """The settings that take several lines, such as a recipe's text, each with a title."""
        return [
            (f"{name.capitalize()} of {model.name}", str(value))
            for model in self.models
            for name, value in model.parameters.items()
            if "\n" in str(value)
        ]


def _describe(model: ModelRecord) -> str:
    settings = [f"{name} = {value}" for name, value in model.parameters.items() if "\n" not in str(value)]
    weights = f"\nWeights SHA-256 {model.weights_sha256}" if model.weights_sha256 else ""
    where = "" if model.device == "none" else f" on {model.device}"
    return "; ".join([model.name + where, *settings]) + weights
