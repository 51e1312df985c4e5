"""The ways of counting that a sample's G can come from."""

from enum import StrEnum

DEFAULT_TARGET_GRAINS = 60
"""Whole grains in the Jeffries circle: ten more than the standard's least."""


class Method(StrEnum):
    """Each value is also the name of that count in a `FieldMeasurement`."""

    WHOLE_FIELD = "whole_field"
    CIRCLE = "circle"
    HEYN = "heyn"
    HILLIARD = "hilliard"
    ABRAMS = "abrams"
    MANUAL = "manual"

    @property
    def label(self) -> str:
        return _LABELS[self]

    @property
    def is_planimetric(self) -> bool:
        """Whether it averages grains per mm². The others average the mean intercept in µm."""
        return self in (Method.WHOLE_FIELD, Method.CIRCLE, Method.MANUAL)

    @property
    def counts(self) -> str:
        return "grain" if self.is_planimetric else "intersection"


_LABELS = {
    Method.WHOLE_FIELD: "Planimetric, whole field",
    Method.CIRCLE: "Planimetric, Jeffries circle",
    Method.HEYN: "Intercept, Heyn lines",
    Method.HILLIARD: "Intercept, Hilliard circle",
    Method.ABRAMS: "Intercept, Abrams three circles",
    Method.MANUAL: "Planimetric, manual count",
}
