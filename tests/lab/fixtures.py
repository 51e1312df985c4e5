"""Stores, users and small fields for tests. Import the fixtures into a conftest.py or a test module."""

import io

import numpy as np
import pytest
from argon2 import PasswordHasher, profiles
from PIL import Image

from grainlib.images.calibration import Calibration
from grainlib.lab import accounts, fields, revisions, samples
from grainlib.lab.access import local_user, operator
from grainlib.segment.grain_map import GrainMap
from grainlib.segment.registry import ModelRecord
from grainlib.store.database import Store
from grainlib.store.records import Role
from tests.store.postgres import new_database_url

DRAWN = ModelRecord("drawn", None, "cpu", {})
PASSWORD = "pearlite and ferrite"

on_both_databases = pytest.mark.parametrize("store", ["sqlite", "postgresql"], indirect=True)
on_postgresql = pytest.mark.parametrize("store", ["postgresql"], indirect=True)


@pytest.fixture
def store(request, tmp_path):
    """A new store, on SQLite unless the test is marked with one of the two above."""
    store = Store(tmp_path / "data", new_database_url() if getattr(request, "param", None) == "postgresql" else None)
    yield store
    store.close()


@pytest.fixture
def admin():
    return local_user()


@pytest.fixture
def team(store, monkeypatch):
    """One account of each role, named after it."""
    monkeypatch.setattr(accounts, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
    return {role: accounts.add_user(store, operator(), role, PASSWORD, role) for role in reversed(Role)}


def png(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "png", compress_level=1)
    return buffer.getvalue()


def squares(side_px=20, shape=(240, 320)):
    """Square grains, laid so that the frame halves those at the edge: N_A is exactly one in `side_px` squared."""
    rows, columns = (np.indices(shape) + side_px // 2) // side_px
    return GrainMap((rows * (columns.max() + 1) + columns + 1).astype(np.int32), np.ones(shape, np.uint8))


def etched(grain_map, seed=0):
    """A PNG of these grains with dark boundaries. Each seed gives another file."""
    labels = grain_map.labels
    pixels = np.random.default_rng(seed).integers(195, 205, labels.shape, np.uint8)
    pixels[(labels != np.roll(labels, 1, 0)) | (labels != np.roll(labels, 1, 1))] = 40
    return png(pixels)


def add_sample(store, user, name="Bar 1", dataset="Heat 42", **details):
    return samples.ensure_sample(store, user, samples.ensure_dataset(store, user, dataset).id, name, **details)


def add_segmented_field(store, user, sample, grain_map=None, seed=0, um_per_px=1.0):
    """A calibrated field whose grains are known exactly, with no model run. Returns its revision."""
    grain_map = grain_map or squares()
    field, _ = fields.add_field(store, user, sample.id, etched(grain_map, seed), f"field {seed + 1}.png")
    revision = revisions.current_revision(store, field.id)
    revision = revisions.set_calibration(store, user, revision, Calibration(um_per_px))
    return revisions.import_map(store, user, revision, grain_map, DRAWN, "Imported")
