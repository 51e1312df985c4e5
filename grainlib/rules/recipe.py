"""A recipe: where regions come from, the classes, and the ordered rules that join the two."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from grainlib.errors import GrainlibError
from grainlib.rules.features import FEATURES
from grainlib.segment.region_settings import RegionSettings, Source

Action = Literal["assign", "first", "rest", "fill-holes"]
MOST_CLASSES, MOST_RULES = 16, 100


def _known_feature(name: str) -> str:
    if name not in FEATURES:
        close = get_close_matches(name, FEATURES, n=3)
        raise ValueError(f"there is no such feature. Try {', '.join(close or FEATURES)}")
    return name


_FeatureName = Annotated[str, AfterValidator(_known_feature)]
_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
_Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", serialize_by_alias=True)


class Bounds(_Table):
    """Both are strict: a region exactly at a bound does not match."""

    above: _Number | None = None
    below: _Number | None = None

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if self.above is None and self.below is None:
            raise ValueError("needs `above`, `below` or both")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError(f"nothing is both above {self.above:g} and below {self.below:g}")
        return self


class Rule(_Table):
    """Gives a class to pixels that no earlier rule has decided."""

    name: Annotated[str, StringConstraints(max_length=100)] = ""
    phase: _Name = Field(alias="class")
    action: Action = "assign"
    """`assign` takes every matching region, `first` only the highest by `order_by`, and `rest` all that lies
    outside the matching regions. `fill-holes` takes whatever the class encloses, even if it was decided."""
    sources: tuple[Source, ...] = Field(default=(), alias="from")
    """Empty for all of them."""
    where: dict[_FeatureName, Bounds] = {}
    order_by: _FeatureName = "area_px"
    check: dict[_FeatureName, Bounds] = {}
    """For `first`: if the first match fails these, the rule takes nothing."""
    fall_back: bool = False
    """Whether to skip the rule if earlier ones have found any of its class."""

    @model_validator(mode="after")
    def _keys_suit_the_action(self) -> Self:
        if self.action != "first" and (self.check or self.order_by != "area_px"):
            raise ValueError('`check` and `order_by` belong to action = "first"')
        if self.action == "fill-holes" and (self.where or self.sources or self.fall_back):
            raise ValueError('action = "fill-holes" takes no `where`, `from` or `fall_back`')
        return self

    @property
    def features(self) -> list[str]:
        return [*self.where, *self.check, self.order_by]


@dataclass(frozen=True)
class Threshold:
    """The address of one number in a recipe."""

    rule: int
    """Counted from 0."""
    part: Literal["where", "check"]
    feature: str
    bound: Literal["above", "below"]

    def __str__(self) -> str:
        return f"{self.rule + 1}.{self.part}.{self.feature}.{self.bound}"


class Recipe(_Table):
    name: _Name
    description: str = ""
    classes: tuple[_Name, ...] = Field(min_length=1, max_length=MOST_CLASSES - 1)
    """Numbered from 1. Class 0 is the matrix, which is whatever no rule takes."""
    matrix: _Name = "matrix"
    mean_brightness: _Number = Field(default=128, gt=0, le=255)
    """Each field is scaled to this mean before the feature `brightness` is read."""
    regions: RegionSettings
    rules: tuple[Rule, ...] = Field(default=(), max_length=MOST_RULES)

    @model_validator(mode="after")
    def _rules_refer_to_what_exists(self) -> Self:
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"key `classes`: name each class once, and leave out {self.matrix!r}, which is class 0")
        for index, rule in enumerate(self.rules):
            place = rule_label(index, rule.name)
            if rule.phase not in self.names:
                raise ValueError(f"{place}, key `class`: {rule.phase!r} is not one of {', '.join(self.names)}")
            for source in set(rule.sources) - set(self.regions.sources):
                raise ValueError(f"{place}, key `from`: the recipe has no [regions.{source}]")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return self.matrix, *self.classes

    def thresholds(self) -> Iterator[tuple[Threshold, float]]:
        for index, rule in enumerate(self.rules):
            for part in ("where", "check"):
                for feature, bounds in getattr(rule, part).items():
                    for bound in ("above", "below"):
                        if (value := getattr(bounds, bound)) is not None:
                            yield Threshold(index, part, feature, bound), value

    def with_thresholds(self, values: Mapping[Threshold, float]) -> "Recipe":
        table = self.to_table()
        for threshold, value in values.items():
            table["rules"][threshold.rule][threshold.part][threshold.feature][threshold.bound] = float(value)
        return recipe_from_table(table)

    def to_table(self) -> dict[str, Any]:
        """Plain values. Region settings are all written out, so that a later default cannot change them."""
        table = self.model_dump(mode="json", exclude_none=True)
        return table | {"rules": [rule.model_dump(mode="json", exclude_defaults=True) for rule in self.rules]}


def rule_label(index: int, name: object) -> str:
    return f"rule {index + 1} ({name})" if name else f"rule {index + 1}"


def recipe_from_table(table: Mapping[str, Any], origin: str = "The recipe") -> Recipe:
    """Validate a recipe's plain values. Each problem is reported with its rule and key."""
    try:
        return Recipe.model_validate(table)
    except ValidationError as error:
        problems = [_described(problem, table) for problem in error.errors()[:5]]
        raise GrainlibError(f"{origin} cannot be used: {'; '.join(problems)}.") from None


def _described(problem: Mapping[str, Any], table: Mapping[str, Any]) -> str:
    keys, places = list(problem["loc"]), []
    if len(keys) > 1 and keys[0] == "rules":
        rule = table["rules"][keys[1]]
        places.append(rule_label(keys[1], rule.get("name") if isinstance(rule, dict) else ""))
        keys = keys[2:]
    if key := ".".join(key for key in keys if isinstance(key, str) and key != "[key]"):
        places.append(f"key `{key}`")
    plainer = {
        "missing": "is missing",
        "extra_forbidden": "is not a known key",
        "float_type": "must be a number, with no quotes or unit",
        "tuple_type": "head each rule with [[rules]]" if keys == ["rules"] else "must be a list in square brackets",
        "model_type": "needs `.above` or `.below`" if {"where", "check"} & set(keys) else "must be a table",
    }
    reason = plainer.get(problem["type"], problem["msg"].removeprefix("Value error, ").replace("Input should", "must"))
    return f"{', '.join(places)}: {reason}" if places else reason
