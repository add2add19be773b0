"""A set of cells as text for a spreadsheet, so that a table can name a population by itself.

Each batch has a piece: a checksum of its name and barcodes, and a compressed mask of its cells.
So the order of the cells does not matter, and neither do other batches.
"""

import zlib
from base64 import b64decode, b64encode
from textwrap import wrap

import numpy as np
import pandas as pd

from sida.core.errors import InputError
from sida.core.groups import rows_by_group

CELL_WIDTH = 32_000
"""A cell of Excel holds 32,767 characters."""
PIECE_CELLS = 150_000


class Roster:
    def __init__(self, barcodes: pd.Index | pd.Series, batches: pd.Series) -> None:
        hashes = pd.util.hash_array(np.asarray(barcodes, dtype=object), categorize=False)
        self.size, self.rows = len(hashes), {}
        for rows in rows_by_group(pd.factorize(batches)[0]):
            name, rows = str(batches.iloc[rows[0]]), rows[np.argsort(hashes[rows], kind="stable")]
            for part in np.split(rows, range(PIECE_CELLS, len(rows), PIECE_CELLS)):
                self.rows[f"{zlib.crc32(name.encode() + hashes[part].tobytes()):08x}"] = part

    def texts(self, cells: np.ndarray) -> list[str]:
        """Of a mask: one text, or several if it would be too long."""
        pieces = [
            f"{key}:{b64encode(zlib.compress(np.packbits(cells[rows]).tobytes())).decode()}"
            for key, rows in sorted(self.rows.items())
            if cells[rows].any()
        ]
        return wrap(" ".join(pieces), CELL_WIDTH)

    def cells(self, text: str, where: str) -> tuple[np.ndarray, int]:
        """The mask, and the number of its cells whose batch is no longer as it was."""
        found, lost = np.zeros(self.size, dtype=bool), 0
        for piece in text.split():
            key, _, packed = piece.partition(":")
            try:
                bits = np.unpackbits(np.frombuffer(zlib.decompress(b64decode(packed)), np.uint8))
            except (ValueError, zlib.error):
                raise InputError(f"{where}: members was changed. Restore it as written.") from None
            if key in self.rows:
                found[self.rows[key]] = bits[: len(self.rows[key])]
            else:
                lost += int(bits.sum())
        return found, lost
