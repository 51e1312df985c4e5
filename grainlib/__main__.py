"""`python -m grainlib`."""

from grainlib.cli import main

main()
