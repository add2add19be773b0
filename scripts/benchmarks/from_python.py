"""A function of the Python API, on a file that is read backed. Usage: FUNCTION IN.h5ad"""

import sys

import anndata as ad

import sida

getattr(sida, sys.argv[1])(ad.read_h5ad(sys.argv[2], backed="r"), "batch", "label")
