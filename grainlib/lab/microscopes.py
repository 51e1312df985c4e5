"""Saved scales, one for each microscope, objective and image size."""

from grainlib.images.calibration import Calibration
from grainlib.lab.access import acting
from grainlib.store.columns import now
from grainlib.store.database import Store, insert
from grainlib.store.records import Microscope, User
from grainlib.store.tables import microscopes
from grainlib.store.text import clean, clean_name


def list_microscopes(store: Store) -> list[Microscope]:
    kept = microscopes.select().where(microscopes.c.binned_at.is_(None))
    return store.all(Microscope, kept.order_by(microscopes.c.name, microscopes.c.um_per_px.desc()))


def save_microscope(
    store: Store, user: User, name: str, objective: str, um_per_px: float, width: int, height: int
) -> Microscope:
    """Saving one again recalibrates it: the old value goes to the bin, and fields that took it keep it."""
    um_per_px = Calibration(um_per_px).um_per_px
    same = {"name": clean_name(name, "microscope"), "objective": clean(objective), "width": width, "height": height}
    with acting(store, user) as connection:
        earlier = microscopes.update().filter_by(**same, binned_at=None)
        connection.execute(earlier.values(binned_by=user.name, binned_at=now()))
        microscope_id = insert(connection, microscopes, **same, um_per_px=um_per_px, created_by=user.name)
    return store.get(Microscope, microscopes, microscope_id)
