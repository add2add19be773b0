#!/usr/bin/env bash
# A pin file holds conda packages only, and conda-forge lacks these.
set -eu
python -m pip install --quiet --no-deps harmonypy==2.1.0 pydeseq2==0.5.4 formulaic-contrasts==1.0.0
