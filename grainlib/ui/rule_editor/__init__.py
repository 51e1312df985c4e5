"""The Rules page: edit a recipe against a sample's stored regions, and watch its phases follow."""
