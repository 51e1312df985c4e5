"""A file becomes a Micrograph: pixels, calibration, and the part that is specimen."""
