"""Regions and a recipe become phases."""
