"""A Micrograph becomes grains or regions."""
