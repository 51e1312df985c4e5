"""`grainlib serve`."""

import os
import runpy
from typing import Annotated

import typer

from grainlib.cli.store_options import Data


def serve(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8501,
    host: Annotated[str, typer.Option(help="0.0.0.0 shares it, once `grainlib user add` has made an account.")] = (
        "127.0.0.1"
    ),
    data: Data = None,
) -> None:
    """Serve the dashboard, with its worker."""
    from streamlit.web.bootstrap import load_config_options

    from grainlib.store.database import DATA_VARIABLE, open_store
    from grainlib.store.migrate import migrations_folder
    from grainlib.ui.settings import OPTIONS

    store = open_store(data)
    os.environ[DATA_VARIABLE] = str(store.folder)
    # Streamlit's own greeting asks an outside service for this machine's address.
    options = {**OPTIONS, "server.headless": True, "logger.hideWelcomeMessage": True}
    options |= {"server.address": host, "server.port": port}
    # Importing the app reads the options, and Streamlit complains if they then change.
    load_config_options(options)
    # The entry lies beside the migrations, in a checkout and in a wheel alike.
    app = runpy.run_path(str(migrations_folder().with_name("streamlit_app.py")))["app"]
    typer.echo(f"grainlib is starting at http://{_shown(host)}:{port}, with its data in {store.folder}", err=True)
    app.run(config=options)


def _shown(host: str) -> str:
    return "localhost" if host in ("127.0.0.1", "0.0.0.0", "::", "::1") else host
