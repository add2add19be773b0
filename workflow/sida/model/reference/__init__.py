"""A saved atlas that labels and embeds new cells. See docs/reference.md.

Applying one needs only NumPy, SciPy and AnnData; `build` and `calibration` are loaded to fit one.
"""

from sida.model.reference.model import Mapped, Reference

__all__ = ["Mapped", "Reference"]
