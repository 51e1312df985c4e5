"""The errors that are meant for users' eyes."""


class GrainlibError(ValueError):
    """Input that cannot be used. The message names the cause and what to do next."""
