"""`grainlib worker`."""

import signal
import time
from contextlib import suppress
from typing import Annotated

import typer

from grainlib.cli.store_options import Data, existing_store
from grainlib.errors import GrainlibError


def worker(
    queue: Annotated[
        list[str] | None, typer.Option(help="quick, slow or training; may be repeated. [default: all three]")
    ] = None,
    data: Data = None,
) -> None:
    """Do the dashboard's jobs on this machine too, until stopped.

    On another machine than the server's, set $GRAINLIB_DATABASE_URL and mount the store's folder.
    """
    from grainlib.lab.jobs import Queue
    from grainlib.lab.supervisor import supervise

    if unknown := set(queue or ()) - set(Queue):
        raise GrainlibError(f"There is no queue called {unknown.pop()!r}. Choose from: {', '.join(Queue)}.")
    queues = [each for each in Queue if not queue or each in queue]
    store = existing_store(data)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), supervise(store, queues):
        typer.echo(f"Taking {', '.join(queues)} jobs for the store in {store.folder}. Ctrl-C stops.", err=True)
        while True:
            time.sleep(3600)
