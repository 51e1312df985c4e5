"""Bringing a database to this version's format, with the Alembic migrations in db/."""

from pathlib import Path

import sqlalchemy as sa

from grainlib.errors import GrainlibError

FORMAT = "0001"
"""The newest migration. Formats are numbered in order."""


def migrations_folder() -> Path:
    """Beside the package in a checkout, and inside it in a wheel."""
    package = Path(__file__).parents[1]
    in_checkout = package.parent / "db"
    return in_checkout if (package.parent / "pyproject.toml").is_file() and in_checkout.is_dir() else package / "db"


def stored_format(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return str(connection.scalar(sa.text("SELECT version_num FROM alembic_version")))


def is_current(connection: sa.Connection) -> bool:
    """Whether the database is in this version's format. One in a later format is refused."""
    stored = stored_format(connection)
    if stored and stored > FORMAT:
        raise GrainlibError(
            f"This store is in format {stored}, from a newer grainlib; this one reads up to {FORMAT}. "
            "It was left untouched. Upgrade grainlib."
        )
    return stored == FORMAT


def upgrade(connection: sa.Connection) -> None:
    """Apply the missing migrations inside the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    command.upgrade(config, "head")
