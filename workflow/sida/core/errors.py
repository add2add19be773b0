"""What is shown to users without a traceback."""


class InputError(Exception):
    """Something the user can fix. The message names the file, the cause and the fix."""


class InputWarning(UserWarning):
    """Something in the input that may be a mistake, but can be worked with."""
