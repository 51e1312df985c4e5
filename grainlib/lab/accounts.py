"""Local accounts and their sign-ins.

No page can make the first account for a stranger: that takes `grainlib user add` on the server, or a browser on it.
"""

import hashlib
import secrets
import threading
import unicodedata
from datetime import timedelta
from functools import cache

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from grainlib.errors import GrainlibError
from grainlib.lab.access import NotAllowedError, acting, live_accounts, log, require, signed_in
from grainlib.store.columns import now
from grainlib.store.database import NotFoundError, Store, fetch_all, insert
from grainlib.store.records import Role, User
from grainlib.store.tables import sessions, sign_in_attempts, users
from grainlib.store.text import MAX_NAME_LENGTH, clean_name, fold

MIN_PASSWORD_LENGTH = 10
SESSION_LIFETIME = timedelta(hours=12)
MAX_ATTEMPTS = 5
ATTEMPT_WINDOW = timedelta(minutes=5)

_hasher = PasswordHasher()
# Each hash takes 64 MB, so a flood of sign-ins must queue.
_hashing = threading.Semaphore(2)


def has_accounts(store: Store) -> bool:
    """Once true, always true: removing accounts never opens a server."""
    return bool(store.scalars(sa.select(users.c.id).limit(1)))


def list_users(store: Store) -> list[User]:
    return store.all(User, live_accounts().order_by(users.c.folded_name))


def add_user(store: Store, user: User, name: str, password: str, role: Role = Role.ANALYST) -> User:
    """Make an account, or bring back a removed one. The first must be an admin's."""
    name = clean_name(name, "user")
    require(store, user, Role.ADMIN)
    values = {"name": name, "role": role, "password_hash": _hash(password)}
    named = users.c.folded_name == fold(name)
    with acting(store, user, Role.ADMIN) as connection:
        if connection.scalar(live_accounts().where(named)):
            raise GrainlibError(f"There is already an account called {name}.")
        user_id = connection.scalar(users.update().where(named).values(values).returning(users.c.id))
        user_id = user_id or insert(connection, users, folded_name=fold(name), created_by=user.name, **values)
        _keep_an_admin(connection)
        log(connection, user, f"Added the {role} {name}")
    return User(name, role, user_id)


def set_role(store: Store, user: User, name: str, role: Role) -> None:
    with acting(store, user, Role.ADMIN) as connection:
        account = _account(connection, name)
        connection.execute(users.update().where(users.c.id == account.id).values(role=role))
        _keep_an_admin(connection)
        log(connection, user, f"Changed the role of {account.name} from {account.role} to {role}")


def set_password(store: Store, user: User, name: str, password: str) -> None:
    """An admin resets a password, which also ends that account's sign-ins and lifts its lock."""
    require(store, user, Role.ADMIN)
    password_hash = _hash(password)
    with acting(store, user, Role.ADMIN) as connection:
        _replace_password(connection, user, name, password_hash)


def change_password(store: Store, user: User, old_password: str, password: str) -> None:
    """Change one's own password, and end one's other sign-ins."""
    _verify(store, user.name, old_password)
    password_hash = _hash(password)
    with acting(store, user, Role.VIEWER) as connection:
        _replace_password(connection, user, user.name, password_hash)


def remove_user(store: Store, user: User, name: str) -> None:
    with acting(store, user, Role.ADMIN) as connection:
        _replace_password(connection, user, name, None)
        _keep_an_admin(connection)


def sign_in(store: Store, name: str, password: str) -> str:
    """Return the secret token for the browser's cookie. Only its hash is stored."""
    user_id, password_hash = _verify(store, name, password)
    token = secrets.token_urlsafe(32)
    with store.writing() as connection:
        if connection.scalar(sa.select(users.c.password_hash).where(users.c.id == user_id)) != password_hash:
            raise NotAllowedError("The password has just been changed.")
        connection.execute(sessions.delete().where(sessions.c.expires_at < now()))
        connection.execute(
            sessions.insert().values(token_sha256=_sha256(token), user_id=user_id, expires_at=now() + SESSION_LIFETIME)
        )
    return token


def user_of(store: Store, token: str | None) -> User | None:
    """Who holds this token; None once it has expired, been signed out or lost its account."""
    return store.first(User, signed_in(_sha256(token))) if token else None


def sign_out(store: Store, token: str) -> None:
    with store.writing() as connection:
        connection.execute(sessions.delete().where(sessions.c.token_sha256 == _sha256(token)))


def _verify(store: Store, name: str, password: str) -> tuple[int, str]:
    """Check a password. A name with no account takes as long, and is answered and limited alike."""
    folded_name = fold(name[: 2 * MAX_NAME_LENGTH])
    attempts = sign_in_attempts.c.folded_name == folded_name
    # The attempt is counted first, so that many at once cannot all pass the limit.
    with store.writing() as connection:
        connection.execute(sign_in_attempts.delete().where(sign_in_attempts.c.at < now() - ATTEMPT_WINDOW))
        if len(connection.scalars(sa.select(sign_in_attempts.c.id).where(attempts)).all()) >= MAX_ATTEMPTS:
            raise NotAllowedError(f"Too many wrong passwords. Try again in {ATTEMPT_WINDOW.seconds // 60} minutes.")
        insert(connection, sign_in_attempts, folded_name=folded_name, at=now())
        query = sa.select(users.c.id, users.c.password_hash).where(users.c.folded_name == folded_name)
        user_id, password_hash = connection.execute(query).first() or (0, None)
    try:
        with _hashing:
            _hasher.verify(password_hash or _decoy_hash(), unicodedata.normalize("NFKC", password))
    except VerificationError:
        raise NotAllowedError("The name or the password is wrong.") from None
    with store.writing() as connection:
        connection.execute(sign_in_attempts.delete().where(attempts))
    return user_id, str(password_hash)


def _replace_password(connection: sa.Connection, user: User, name: str, password_hash: str | None) -> None:
    account = _account(connection, name)
    connection.execute(users.update().where(users.c.id == account.id).values(password_hash=password_hash))
    others = sessions.c.token_sha256.is_distinct_from(user.session_sha256 if password_hash else None)
    connection.execute(sessions.delete().where(sessions.c.user_id == account.id, others))
    connection.execute(sign_in_attempts.delete().where(sign_in_attempts.c.folded_name == fold(name)))
    log(connection, user, f"{'Changed the password' if password_hash else 'Removed the account'} of {account.name}")


def _account(connection: sa.Connection, name: str) -> User:
    found = fetch_all(connection, User, live_accounts().where(users.c.folded_name == fold(name)))
    if not found:
        raise NotFoundError(f"There is no account called {name}.")
    return found[0]


def _keep_an_admin(connection: sa.Connection) -> None:
    if not connection.scalar(live_accounts().where(users.c.role == Role.ADMIN)):
        raise GrainlibError("That would leave the server with no admin. Make another account an admin first.")


def _hash(password: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise GrainlibError(f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")
    with _hashing:
        return _hasher.hash(unicodedata.normalize("NFKC", password))


@cache
def _decoy_hash() -> str:
    return _hasher.hash(secrets.token_hex())


def _sha256(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
