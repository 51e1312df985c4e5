"""Who may change what. Every change goes through `acting`."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from grainlib.errors import GrainlibError
from grainlib.store import tables
from grainlib.store.columns import now
from grainlib.store.database import Store, fetch_all, insert
from grainlib.store.records import LoggedChange, Role, User


class NotAllowedError(GrainlibError):
    """The user is signed out, or lacks the role."""


class Operator(User):
    """Someone who runs a command on the server itself, and so holds its files whatever the accounts say."""


def local_user() -> User:
    """Whoever sits at this machine's browser. They can act only until the first account is made."""
    return User(_login_name(), Role.ADMIN)


def operator() -> User:
    return Operator(_login_name(), Role.ADMIN)


@contextmanager
def acting(store: Store, user: User, role: Role = Role.ANALYST) -> Iterator[sa.Connection]:
    """A write transaction, for a user who has `role` at this moment: an open tab does not outlive its sign-in."""
    with store.writing() as connection:
        _authorise(connection, user, role)
        yield connection


def require(store: Store, user: User, role: Role = Role.ANALYST) -> None:
    """The check of `acting` alone, for before slow work or storing files."""
    with store.reading() as connection:
        _authorise(connection, user, role)


def log(connection: sa.Connection, user: User, change: str) -> None:
    insert(connection, tables.audit_log, change=change, created_by=user.name)


def recent_changes(store: Store, limit: int = 200) -> list[LoggedChange]:
    return store.all(LoggedChange, tables.audit_log.select().order_by(tables.audit_log.c.id.desc()).limit(limit))


def live_accounts() -> sa.Select[str, Role, int]:
    users = tables.users
    return sa.select(users.c.name, users.c.role, users.c.id).where(users.c.password_hash.is_not(None))


def signed_in(session_sha256: str) -> sa.Select[str, Role, int, str]:
    sessions = tables.sessions
    return (
        live_accounts()
        .add_columns(sessions.c.token_sha256.label("session_sha256"))
        .join(sessions)
        .where(sessions.c.token_sha256 == session_sha256, sessions.c.expires_at > now())
    )


def _authorise(connection: sa.Connection, user: User, role: Role) -> None:
    if isinstance(user, Operator):
        return
    if user.id is None:
        found = [] if connection.scalar(sa.select(tables.users.c.id).limit(1)) else [user]
    elif user.session_sha256 is None:
        found = fetch_all(connection, User, live_accounts().where(tables.users.c.id == user.id))
    else:
        found = fetch_all(connection, User, signed_in(user.session_sha256))
    if not found:
        raise NotAllowedError("You are not signed in. Reload the page to sign in; nothing was changed.")
    if not found[0].may(role):
        raise NotAllowedError(f"This needs the {role} role, and yours is {found[0].role}. Ask an admin.")


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under an id that has no name.
        return "operator"
