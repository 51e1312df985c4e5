"""A PostgreSQL server of the tests' own, started from the system's binaries when it is first needed."""

import atexit
import itertools
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import psycopg

from tests.conftest import unavailable

_numbers = itertools.count()


def new_database_url():
    """The URL of a new, empty database."""
    name = f"store_{next(_numbers)}"
    with psycopg.connect(f"{_server_url()}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{_server_url()}/{name}"


@cache
def _server_url():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None or os.name != "posix":
        unavailable("PostgreSQL's initdb is not installed")
    folder, password = Path(tempfile.mkdtemp(prefix="grainlib-postgres-")), secrets.token_hex()
    (folder / "password").write_text(password)
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    for path in (folder, folder / "password") if user else ():
        shutil.chown(path, user)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def run(program, *arguments):
        command = [Path(initdb).resolve().with_name(program), "-D", "data", *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    run("initdb", "--username=grainlib", "--pwfile=password", "--auth=password", "--no-locale", "-E", "UTF8", "-N")
    run("pg_ctl", "start", "--wait", "--log=log", "-o", f"-h 127.0.0.1 -p {port} -k '' -c fsync=off")
    atexit.register(run, "pg_ctl", "stop", "--mode=immediate")
    return f"postgresql://grainlib:{password}@127.0.0.1:{port}"
