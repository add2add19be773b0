"""Figures, the verdict and the one-page report."""
