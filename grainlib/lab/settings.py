"""The lab's name, address and logo."""

from grainlib.images.reading import read_micrograph
from grainlib.lab.access import acting, log, require
from grainlib.store.database import Store
from grainlib.store.records import LabSettings, Role, User
from grainlib.store.tables import settings
from grainlib.store.text import clean


def lab_settings(store: Store) -> LabSettings:
    stored = store.scalars(settings.select().with_only_columns(settings.c.value).where(settings.c.name == "lab"))
    return LabSettings(**stored[0]) if stored else LabSettings()


def lab_logo(store: Store) -> bytes | None:
    sha256 = lab_settings(store).logo_sha256
    return store.files.get(sha256) if sha256 else None


def set_lab_name(store: Store, user: User, name: str, address: str = "") -> None:
    _change(store, user, f"Named the lab “{clean(name)}”", name=clean(name), address=clean(address))


def set_lab_logo(store: Store, user: User, image: bytes | None) -> None:
    require(store, user, Role.ADMIN)
    if image is not None:
        with store.files.scratch(image) as path:
            read_micrograph(path, 0, name="The logo", exclusions=())  # Refuses what is not an image.
    _change(store, user, "Changed the lab's logo", logo_sha256=store.files.put(image) if image else None)


def _change(store: Store, user: User, change: str, **values: str | None) -> None:
    with acting(store, user, Role.ADMIN) as connection:
        removed = settings.delete().where(settings.c.name == "lab").returning(settings.c.value)
        connection.execute(settings.insert().values(name="lab", value={**(connection.scalar(removed) or {}), **values}))
        log(connection, user, change)
