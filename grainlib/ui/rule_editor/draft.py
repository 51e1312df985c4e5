"""One user's unsaved work on a recipe, and the fields that they try it on."""

import threading
from dataclasses import dataclass, field

import numpy as np
import streamlit as st
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from grainlib.images.calibration import Calibration
from grainlib.lab.recipes import RecipeChoice, recipe_of, title_of
from grainlib.lab.regions import load_regions
from grainlib.rules.recipe import Recipe
from grainlib.rules.references import Reference, count_examples, count_labels
from grainlib.rules.sorting import Sorting, sort_regions
from grainlib.rules.tuning import Fit
from grainlib.segment.regions import Regions
from grainlib.store.database import Store
from grainlib.store.records import Field
from grainlib.ui.session import current_store

_REGIONS_BYTES = 192 * 2**20
_regions_lock = threading.Condition()


@cached(
    LRUCache(_REGIONS_BYTES, lambda regions: min(regions.pieces.nbytes, _REGIONS_BYTES // 9)),
    key=lambda _, sha256: sha256,
    condition=_regions_lock,
)
def shared_regions(store: Store, sha256: str) -> Regions:
    return load_regions(store, sha256)


@dataclass(frozen=True)
class Trial:
    """A field whose regions have been found."""

    field: Field
    calibration: Calibration | None
    regions_sha256: str

    @property
    def regions(self) -> Regions:
        return shared_regions(current_store(), self.regions_sha256)

    def sorted_by(self, recipe: Recipe) -> Sorting:
        return sort_regions(self.regions, recipe, self.calibration)


@dataclass(frozen=True)
class Selection:
    regions_sha256: str
    pixel: tuple[int, int]
    region: int


@dataclass(frozen=True, eq=False)
class Labels:
    upload: str
    classes: NDArray[np.int32]
    known: NDArray[np.bool_]


@dataclass
class Draft:
    saved: Recipe
    recipe: Recipe
    selection: Selection | None = None
    examples: dict[Selection, str] = field(default_factory=dict)
    """The class that the user gave each of a few regions."""
    labels: dict[int, Labels] = field(default_factory=dict)
    """By field id."""
    fits: list[Fit] = field(default_factory=list)
    _counted: dict[tuple[Labels, str, int], NDArray[np.int64]] = field(default_factory=dict)

    @classmethod
    def of(cls, choice: RecipeChoice) -> "Draft":
        """This tab's draft of a recipe. It lasts while the user looks at other recipes and pages."""
        key = f"draft:{title_of(choice)}"
        if key not in st.session_state:
            recipe = recipe_of(choice)
            st.session_state[key] = cls(recipe, recipe)
        draft: Draft = st.session_state[key]
        return draft

    @property
    def is_changed(self) -> bool:
        return self.recipe != self.saved

    def examples_in(self, trial: Trial) -> dict[Selection, str]:
        return {
            example: name
            for example, name in self.examples.items()
            if example.regions_sha256 == trial.regions_sha256 and name in self.recipe.names
        }

    def reference_for(self, trial: Trial) -> Reference | None:
        """From the field's labels, or failing those from its examples."""
        if labels := self.labels.get(trial.field.id):
            key = labels, trial.regions_sha256, len(self.recipe.names)
            if key not in self._counted:
                self._counted[key] = count_labels(trial.regions, self.recipe, labels.classes, labels.known)
            known_px = self._counted[key]
        elif examples := self.examples_in(trial):
            known_px = count_examples(trial.regions, self.recipe, {each.region: examples[each] for each in examples})
        else:
            return None
        return Reference(trial.field.name, trial.regions, known_px, trial.calibration)
