"""What is shown to users without a traceback."""

import errno
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from inspect import currentframe
from traceback import walk_stack


class InputError(Exception):
    """Something the user can fix. The message names the file, the cause and the fix."""


class InputWarning(UserWarning):
    """Something in the input that may be a mistake, but can be worked with."""


def explain(error: InputError | OSError) -> str:
    """The line that is printed in place of a traceback."""
    if isinstance(error, InputError):
        return f"sida: {error}"
    full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    fix = " Free some space, or write to another disk." if full else ""
    return f"sida: {error.filename or 'cannot go on'}: {error.strerror or error}.{fix}"


def warn(messages: Iterable[str]) -> None:
    """Each is said to come from the line that called sida."""
    packages = [frame.f_globals.get("__package__") or "" for frame, _ in walk_stack(currentframe())]
    depth = max(at for at, name in enumerate(packages) if name.partition(".")[0] == "sida")
    for message in messages:
        warnings.warn(message, InputWarning, stacklevel=depth + 2)


@contextmanager
def refusing(source: object, fix: str = "Check that it is complete.") -> Iterator[None]:
    """Turn whatever a file's reader raises into an `InputError`.

    The reader's warnings, of repeated names and old encodings, are of things checked later.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except UnicodeDecodeError:
        raise InputError(f"{source}: not UTF-8 text. Save it as 'CSV UTF-8' or .xlsx.") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{source}: {error.strerror or error}. Check the path.") from None
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".partition("\n")[0][:200]
        raise InputError(f"{source}: cannot be read ({cause}). {fix}") from error
