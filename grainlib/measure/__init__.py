"""Labels and a calibration become numbers."""
