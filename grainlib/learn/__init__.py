"""Data preparation, generated micrographs, training and evaluation."""
