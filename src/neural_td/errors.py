"""The error that is the user's to mend, and so needs no traceback."""


class StudyError(Exception):
    """Its message names the cause and what to do about it."""


class DataError(StudyError, ValueError):
    """Logged transitions, or the arguments that go with them, cannot be used."""
