"""`grainlib user`."""

import sys
from typing import Annotated, Literal

import typer

from grainlib.cli.store_options import Data, existing_store

RoleName = Literal["viewer", "analyst", "approver", "admin"]

user = typer.Typer(help="Make and manage the dashboard's accounts.", no_args_is_help=True, rich_markup_mode=None)


@user.command()
def add(
    name: str,
    role: Annotated[RoleName | None, typer.Option(help="[default: admin for the first account, then analyst]")] = None,
    data: Data = None,
) -> None:
    """Make an account. The password is asked for, or read from a pipe.

    From the first account on, everyone signs in, and other machines are served.
    """
    from grainlib.lab import access, accounts
    from grainlib.store.database import open_store
    from grainlib.store.records import Role

    password, store = _read_password(), open_store(data)
    chosen = Role(role or ("analyst" if accounts.has_accounts(store) else "admin"))
    made = accounts.add_user(store, access.operator(), name, password, chosen)
    typer.echo(f"Added the {made.role} {made.name} to the store in {store.folder}.")


@user.command("list")
def list_accounts(data: Data = None) -> None:
    """Show each account and its role."""
    from grainlib.lab import accounts

    for account in accounts.list_users(existing_store(data)):
        typer.echo(f"{account.role:9} {account.name}")


@user.command()
def role(name: str, role: RoleName, data: Data = None) -> None:
    """Change an account's role."""
    from grainlib.lab import access, accounts
    from grainlib.store.records import Role

    accounts.set_role(existing_store(data), access.operator(), name, Role(role))
    typer.echo(f"{name} now has the {role} role.")


@user.command()
def password(name: str, data: Data = None) -> None:
    """Set a new password, which ends the account's sign-ins and lifts its lock."""
    from grainlib.lab import access, accounts

    accounts.set_password(existing_store(data), access.operator(), name, _read_password())
    typer.echo(f"Changed the password of {name}.")


@user.command()
def remove(name: str, data: Data = None) -> None:
    """End an account and its open tabs. Its name stays on its work."""
    from grainlib.lab import access, accounts

    accounts.remove_user(existing_store(data), access.operator(), name)
    typer.echo(f"Removed the account of {name}.")


def _read_password() -> str:
    """Never an option, which other users of the machine could read in its list of processes."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")
