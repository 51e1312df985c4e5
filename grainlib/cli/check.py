"""`grainlib check`."""

import os
import platform

import typer

from grainlib import __version__
from grainlib.cli.store_options import Data, existing_store, find_store
from grainlib.errors import GrainlibError

_LIBRARIES = ("numpy", "scipy", "scikit-image", "torch")


def check(data: Data = None) -> None:
    """Verify the stored files, measure known fields, and print a validation record."""
    from importlib.metadata import version

    from grainlib.lab.access import operator
    from grainlib.lab.validation import measurement_trials, model_trials
    from grainlib.segment.registry import load_model
    from grainlib.store.columns import now
    from grainlib.store.database import DATA_VARIABLE, DATABASE_VARIABLE
    from grainlib.store.integrity import verify
    from grainlib.store.migrate import FORMAT

    is_named = data or os.environ.get(DATA_VARIABLE) or os.environ.get(DATABASE_VARIABLE)
    store, model = existing_store(data) if is_named else find_store(None), load_model()
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    typer.echo("grainlib validation record\n")
    typer.echo(
        f"Made      {now():%Y-%m-%d %H:%M} UTC by {operator().name} on {platform.node()} ({platform.platform()})"
    )
    typer.echo(f"Software  grainlib {__version__}, Python {platform.python_version()}, {libraries}")
    typer.echo(f"Model     {model.record.name} on {model.record.device}, SHA-256 {model.record.weights_sha256}")

    problems: tuple[str, ...] = ()
    if store is None:
        typer.echo("Store     none here, so no stored file was checked; name one with --data")
    else:
        integrity = verify(store)
        problems = integrity.problems
        typer.echo(f"Store     {store.folder}, format {FORMAT} on {store.engine.name}")
        typer.echo(f"Files     {integrity.files_checked} checked against their hashes; problems: {len(problems)}")
        for problem in problems:
            typer.echo(f"  FAIL    {problem}")

    trials = measurement_trials() + model_trials(model)
    typer.echo(f"\n{'Known field':44}{'Expected':>9}{'Found':>9}{'Within':>9}")
    for trial in trials:
        found = "none" if trial.found is None else f"{trial.found:.3f}"
        verdict = "pass" if trial.passed else "FAIL"
        typer.echo(f"{trial.name:44}{trial.expected:9.3f}{found:>9}{trial.tolerance:9.3f}  {verdict}")

    failures = len(problems) + sum(not trial.passed for trial in trials)
    typer.echo(f"\nResult    {'FAIL' if failures else 'PASS'}")
    if failures:
        raise GrainlibError(f"The check failed in {failures} of the lines above.")
