"""The errors that users are meant to see."""


class UserError(Exception):
    """Something the user can put right. The message names the file, the place and the remedy."""


class Cancelled(Exception):
    """Raised by a progress callback to stop long work before anything is stored."""
