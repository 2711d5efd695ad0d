class Failure(Exception):
    """A case is malformed, or the runner did not do what it says."""
