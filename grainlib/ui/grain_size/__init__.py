"""The parts of the Grain size page."""
