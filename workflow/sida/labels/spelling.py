"""What the spelling of two labels says about them."""

import re

import numpy as np
import pandas as pd

FILLER = frozenset({"cell", "cells"})
ANOTHER_TYPE = frozenset({"like", "pre", "pro", "precursor", "progenitor"})
WORD = re.compile(r"[^\W_]+(?:-(?![^\W_]))?")
"""A trailing minus belongs to its word, since CD4- is not CD4; a plus adds nothing."""


def words(label: str) -> frozenset[str]:
    """A label's words, whatever their order, case, number and separators."""
    found = set(WORD.findall(label.casefold()))
    singular = (word.removesuffix("s") if len(word) > 3 else word for word in found - FILLER)
    return frozenset(singular) or frozenset([label])


def narrows(label: str, coarse: str) -> bool:
    """Whether `label` reads as a kind of `coarse`: "activated B" does, and "B-like" does not."""
    return words(coarse) < words(label) and not (words(label) - words(coarse)) & ANOTHER_TYPE


def is_cluster_number(label: str) -> bool:
    """Such a label means something else in each study."""
    return bool(re.fullmatch(r"(.*:)?(cluster|cl|c)?[\s_-]*\d+", label.casefold()))


def spelling_codes(labels: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """One code for labels that are spelled alike, unless `distinct` (labels × labels) parts any.

    "CD14++ CD16+" and "CD14+ CD16++" have the same words; a batch that uses both means two types.
    """
    codes = pd.factorize(pd.Series(map(words, labels)))[0]
    clash = ((codes[:, None] == codes) & distinct & ~np.eye(len(codes), dtype=bool)).any(axis=1)
    apart = np.where(np.isin(codes, codes[clash]), len(codes) + np.arange(len(codes)), codes)
    return np.unique(apart, return_inverse=True)[1]
