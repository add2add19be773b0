"""A saved atlas that labels and embeds new cells. See docs/reference.md.

Applying one needs only NumPy, SciPy and AnnData; the modules that fit one load on demand.
"""

from sida.model.reference.model import Reference

__all__ = ["Reference"]
