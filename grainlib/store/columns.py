"""Column types that give back what was put in, on SQLite and PostgreSQL alike."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import DateTime, Dialect, Text, TypeDecorator

adapter_for: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
"""Reads a type's values from JSON. Each is built when it is first needed, which is slow."""


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.replace(tzinfo=UTC)


class Json(TypeDecorator[Any]):
    """A value of the type `holds`, such as a frozen record, kept as JSON text."""

    impl = Text
    cache_ok = True

    def __init__(self, holds: Any) -> None:
        super().__init__()
        self.holds = holds

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else adapter_for(self.holds).dump_json(value).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else adapter_for(self.holds).validate_json(value)
