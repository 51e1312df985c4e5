"""ASTM grain size and phase fractions from micrographs."""

__version__ = "0.1.0"
