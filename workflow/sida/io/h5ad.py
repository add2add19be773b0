"""Writing AnnData files."""

from pathlib import Path

import anndata as ad

from sida.core.files import atomic


def write_h5ad(adata: ad.AnnData, path: str | Path) -> None:
    """Atomically, and with text in the encoding that R's readers and older anndata open."""
    with atomic(path) as scratch, ad.settings.override(allow_write_nullable_strings=False):
        adata.write_h5ad(scratch)
