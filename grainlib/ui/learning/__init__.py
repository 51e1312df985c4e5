"""The parts of the Train and Evaluate pages."""
