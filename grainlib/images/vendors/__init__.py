"""One small reader for each maker's record of the pixel size."""
