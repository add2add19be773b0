"""One reader for each family of file formats."""

from collections.abc import Callable

LeaveOut = Callable[[str, str], None]
"""Enters a part of the file that is not read as cells or genes in the ledger, with the reason."""
