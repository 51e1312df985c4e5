"""The parts that the dashboard's pages share."""
